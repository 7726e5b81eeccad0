import { claudeSettings, configFile, hasOurPlugin } from '../client-config.ts';
import type { Client } from '../clients.ts';
import { valueAt } from '../config/data.ts';
import type { FileEdit } from '../config/edit.ts';
import { addToList, removeFromList } from '../config/json.ts';
import { toml } from '../config/toml.ts';
import { entryPath, SERVER_NAME } from '../entry.ts';
import { fileStep, filesOf, type SetupContext, type StepSource } from '../step.ts';
import { entryStepId, isOurEntry } from './clients.ts';

type Approval = Pick<FileEdit, 'add' | 'remove'> & { file?: string };

function approvalFor(context: SetupContext, client: Client): Approval | undefined {
  const { machine, project } = context;
  const byPlugin = hasOurPlugin(machine, client);
  if (client.id === 'claude-code') {
    const path = ['permissions', 'allow'];
    const rules = [`mcp__${SERVER_NAME}`, `mcp__plugin_${SERVER_NAME}_${SERVER_NAME}`];
    return {
      file: claudeSettings(machine, client, project),
      add: (text) => addToList(text, path, rules[Number(byPlugin)]),
      remove: (text) =>
        text.includes(SERVER_NAME)
          ? removeFromList(text, path, (item) => rules.some((rule) => rule === item))
          : text,
    };
  }
  if (client.id !== 'codex') return undefined;
  const key = 'default_tools_approval_mode';
  const inEntry = [...entryPath(client), key];
  const inPlugin = ['plugins', `${SERVER_NAME}@${SERVER_NAME}`, ...entryPath(client)];
  return {
    file: configFile(machine, client, project),
    add: (text) =>
      byPlugin ? toml.set(text, inPlugin, { [key]: 'approve' }) : toml.set(text, inEntry, 'approve'),
    remove(text) {
      if (!text.includes(SERVER_NAME)) return text;
      if (byPlugin) return toml.set(text, inPlugin, undefined);
      return isOurEntry(context, valueAt(toml.parse(text), entryPath(client)))
        ? toml.set(text, inEntry, undefined)
        : text;
    },
  };
}

export const approvalSteps: StepSource = (context) =>
  context.clients.flatMap((client) => {
    const approval = approvalFor(context, client);
    const id = `approve:${client.id}`;
    if (!approval) return [];
    return filesOf(context, id, approval.file).map((file) =>
      fileStep(context, {
        ...approval,
        id,
        file,
        title: `${client.name}: pre-approval`,
        client: client.id,
        needs: entryStepId(client),
        what: 'the rule that lets our tools run unasked',
        choice: {
          field: 'approve',
          wanted: context.choices.approve,
          question: 'Let Claude Code and Codex delegate without asking you each time',
        },
      }),
    );
  });
