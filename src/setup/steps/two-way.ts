// What lets Harness and the clients reach each other: turn hooks, helpers, and the agent for acpx.
import { existsSync, rmSync } from 'node:fs';
import which from 'which';
import { HELPERS } from '../../callbacks/helpers/names.ts';
import { helperSettingsFile } from '../../callbacks/helpers/settings.ts';
import { generationsOf } from '../../callbacks/turns/journal.ts';
import { AGENTS, defaultCursor, eventFile } from '../../callbacks/turns/record.ts';
import { claudeSettings } from '../client-config.ts';
import { clientFolder } from '../clients.ts';
import { sameData, stringsIn, valueAt } from '../config/data.ts';
import { readWith } from '../config/file.ts';
import { addToList, json, removeFromList } from '../config/json.ts';
import { commandLine } from '../launch.ts';
import { inUserHome, pathsOf, type Machine } from '../machine.ts';
import { chosenProvider, readProvider } from '../provider.ts';
import { fileStep, filesOf, type SetupContext, type Step, type StepSource } from '../step.ts';
import { APP_STEP } from './app.ts';

const HOOK_SCRIPT = 'dsh-turn-hook.js';
const STOP_HOOKS = ['hooks', 'Stop'];
const HELPER_DEFAULTS = '{\n  "permission_mode": "acceptEdits",\n  "allowed_tools": []\n}\n';
const ACPX_AGENT = ['agents', 'dsh'];

const locate = ({ env }: Machine, program: string) => which.sync(program, { nothrow: true, path: env.PATH });

function hookSteps(context: SetupContext): Step[] {
  const { machine, launch, choices } = context;
  const paths = pathsOf(machine);
  const script = paths.join(paths.dirname(launch.args[0] ?? ''), HOOK_SCRIPT);
  const isOurs = (group: unknown) => JSON.stringify(group).includes(HOOK_SCRIPT);
  return context.clients.flatMap((client) => {
    const isClaude = client.id === 'claude-code';
    if (!isClaude && client.id !== 'codex') return [];
    const id = `hook:${client.id}`;
    const command = commandLine(machine, { ...launch, args: [script] }, isClaude ? 'claude' : 'codex');
    // The line is PowerShell's on Windows, where Claude Code would otherwise give it to Git Bash.
    const shell = isClaude && machine.platform === 'win32' && { shell: 'powershell' };
    const group = { hooks: [{ type: 'command', command, timeout: 5, ...shell }] };
    const current = isClaude
      ? claudeSettings(machine, client)
      : paths.join(clientFolder(machine, client) ?? '', 'hooks.json');
    return filesOf(context, id, context.project === undefined ? current : undefined).map((file) =>
      fileStep(context, {
        id,
        file,
        title: `${client.name}: turn events`,
        client: client.id,
        needs: APP_STEP,
        what: isClaude ? 'the Stop hook' : 'the Stop hook, which Codex asks you to trust at its next start',
        choice: {
          field: 'hooks',
          wanted: choices.hooks,
          question: 'Record when Claude Code and Codex finish a turn, for wait-turn',
        },
        add: (text) =>
          addToList(
            removeFromList(text, STOP_HOOKS, (old) => isOurs(old) && !sameData(old, group)),
            STOP_HOOKS,
            group,
          ),
        remove: (text) => (text.includes(HOOK_SCRIPT) ? removeFromList(text, STOP_HOOKS, isOurs) : text),
      }),
    );
  });
}

function helperStep(context: SetupContext): Step {
  const { machine, home, choices } = context;
  const [claude, codex] = [locate(machine, 'claude'), locate(machine, 'codex')];
  return fileStep(context, {
    id: 'helpers',
    title: 'Helpers for Harness',
    file: helperSettingsFile(home),
    what: 'the list of helpers',
    choice: {
      field: 'helpers',
      wanted: choices.helpers,
      question:
        (claude ?? codex)
          ? "Let Harness start Claude Code and Codex, outside Harness's sandbox and on your quota"
          : undefined,
    },
    add(text) {
      // What the user has made of the list stays, until they ask for helpers again.
      if (text !== '' && !choices.helpers) return text;
      const provider = chosenProvider(machine, home, choices) ?? readProvider(home);
      const usable = {
        subagent_claude_code: claude && provider?.api === 'anthropic-messages',
        subagent_claude_code_claude: claude,
        subagent_codex: codex,
      };
      // Node is needed too, since npm installs Codex as a script.
      const programs = [claude, codex, locate(machine, 'node')].filter((program) => program !== null);
      const path = [...new Set(programs.map((program) => pathsOf(machine).dirname(program)))];
      const tools = HELPERS.filter((helper) => usable[helper]);
      return json.set(json.set(text || HELPER_DEFAULTS, ['tools'], tools), ['path'], path);
    },
    remove: () => '',
  });
}

function acpxSteps(context: SetupContext): Step[] {
  const { machine, launch, choices, everywhere, project } = context;
  const file = inUserHome(machine, '.acpx', 'config.json');
  const isInstalled = existsSync(inUserHome(machine, '.acpx')) || locate(machine, 'acpx') !== null;
  const isWanted =
    choices.acpx ?? (isInstalled && project === undefined && !choices.clients?.length ? true : undefined);
  if (isWanted === undefined && !everywhere) return [];
  // acpx has no setting for an agent's variables.
  const variables =
    machine.platform === 'win32' ? [] : Object.entries(launch.env).map((pair) => pair.join('='));
  const argv = [
    ...(variables.length > 0 ? ['env', ...variables] : []),
    launch.command,
    ...launch.args,
    'acp',
  ];
  const agentIn = (text: string) => valueAt(json.parse(text), ACPX_AGENT);
  const isOurs = (agent: unknown) => stringsIn(valueAt(agent, ['argv'])).includes(launch.args[0] ?? '');
  const step = fileStep(context, {
    id: 'acpx',
    title: 'acpx: the dsh agent',
    file,
    needs: APP_STEP,
    what: 'the agent',
    choice: { field: 'acpx', wanted: isWanted },
    add: (text) => json.set(text, ACPX_AGENT, { argv }),
    remove: (text) =>
      text.includes('"dsh"') && isOurs(agentIn(text)) ? json.set(text, ACPX_AGENT, undefined) : text,
  });
  const plan: Step['plan'] = () => {
    const agent = readWith(file, agentIn);
    const isFree = agent === undefined || isOurs(agent) || choices.replace || choices.acpx;
    return isFree
      ? step.plan()
      : { status: 'kept', detail: 'another agent has that name; --acpx replaces it' };
  };
  return [{ ...step, plan }];
}

/** The event files lie outside our home, and hold the start of replies. */
export function purgeTurnEventsStep({ machine }: SetupContext): Step {
  const files = [
    ...AGENTS.flatMap((agent) => generationsOf(eventFile(agent, machine.env))),
    defaultCursor(),
  ].filter((file) => existsSync(file));
  const apply = () => files.forEach((file) => rmSync(file, { force: true }));
  return {
    id: 'turn-events',
    title: 'Turn events',
    plan: () => ({ status: 'unchanged' }),
    planUndo: () =>
      files.length > 0 ? { change: `delete ${files.join(', ')}`, apply } : { status: 'unchanged' },
  };
}

export const twoWaySteps: StepSource = (context) => [
  ...hookSteps(context),
  helperStep(context),
  ...acpxSteps(context),
];
