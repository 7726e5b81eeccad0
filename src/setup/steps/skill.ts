import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clientFolder } from '../clients.ts';
import { readWith } from '../config/file.ts';
import { runningApp } from '../installed.ts';
import { fileStep, filesOf, type StepSource } from '../step.ts';

const SKILL = join('skills', 'dsh-foreman', 'SKILL.md');
/** Tells our copy from one that the user wrote or installed another way. */
const MARK = '<!-- Written by dsh-foreman setup. Remove this line to keep your own changes. -->';
const PROJECT_FOLDERS: Record<string, string> = { 'claude-code': '.claude', codex: '.agents' };

const skillText = (): string =>
  `${readFileSync(join(runningApp().folder, 'plugins', 'dsh-foreman', SKILL), 'utf8')}\n${MARK}\n`;

export const skillSteps: StepSource = (context) =>
  context.clients.flatMap((client) => {
    const inProject = PROJECT_FOLDERS[client.id];
    if (inProject === undefined) return [];
    const id = `skill:${client.id}`;
    const folder = context.project ? join(context.project, inProject) : clientFolder(context.machine, client);
    return filesOf(context, id, folder && join(folder, SKILL)).map((file) => {
      const step = fileStep(context, {
        id,
        title: `${client.name}: skill`,
        client: client.id,
        file,
        mode: 0o644,
        what: 'the skill',
        choice: {
          field: 'skill',
          wanted: context.choices.skill,
          question: 'Add a short skill that teaches Claude Code and Codex when and how to delegate',
        },
        add: skillText,
        remove: (text) => (text.includes(MARK) ? '' : text),
      });
      const isOthers = () => readWith(file, (text) => text !== '' && !text.includes(MARK));
      return {
        ...step,
        plan: () => (isOthers() ? { status: 'kept', detail: 'a skill of that name is there' } : step.plan()),
      };
    });
  });
