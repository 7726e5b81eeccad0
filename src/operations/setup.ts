import { z } from 'zod';
import { identifier, nonBlank, path } from '../shared/fields.ts';
import { operation } from './operation.ts';

export const PROVIDER_APIS = ['anthropic-messages', 'openai-completions', 'openai-responses'] as const;
export const profileName = z.string().regex(/^(?!\.\.?$)[^\\/]+$/, 'is not the name of a profile');

const flag = (description: string) => z.boolean().optional().describe(description);

/** True does it, false undoes it, and none leaves it as it is. */
const choice = (description: string) => z.boolean().optional().meta({ description, undoable: true });

const common = {
  clients: z.array(identifier).max(100).optional().describe('Only this client; `setup --list` shows the ids'),
  project: path.optional().describe("Use the clients' files in this project, not the user-wide ones"),
  dry_run: flag('Show what would change, and change nothing'),
  yes: flag('Make the changes without asking'),
};

const setupInput = z.strictObject({
  ...common,
  list: flag('Show every client and whether it is set up'),
  approve: choice('Let Claude Code and Codex run our tools without asking'),
  replace: flag('Remove the entries of older bridges that compete with ours'),
  skill: choice('Add the delegation skill to Claude Code and Codex'),
  hooks: choice('Record the turns of Claude Code and Codex, for wait-turn'),
  helpers: choice("Let Harness start Claude Code and Codex, outside Harness's sandbox"),
  acpx: choice('Register with acpx as the agent "dsh" (default: if acpx is installed)'),
  path: choice('Put the dsh-foreman command on PATH'),
  profiles: z.array(profileName).max(100).optional().describe('Only this Harness profile'),
  provider: identifier
    .optional()
    .describe('Give Harness another provider under this name; `none` removes it'),
  provider_url: nonBlank(2000).optional().describe("The provider's base URL"),
  provider_api: z
    .enum(PROVIDER_APIS)
    .optional()
    .describe(`The provider's protocol: ${PROVIDER_APIS.join(', ')} (default: the first)`),
  key_file: path.optional().describe("Your file of NAME=value lines that holds the provider's key"),
  key_var: identifier.optional().describe("The key's name in that file (default: ANTHROPIC_AUTH_TOKEN)"),
  models: z
    .array(identifier)
    .max(100)
    .optional()
    .describe("One of the provider's models; the first is the default"),
  pass_env: z.array(identifier).max(100).optional().describe('A variable that `harness` passes on to dsh'),
  from_bridge: flag("Take the provider from dsh-claude-bridge's config"),
  auto: flag('Do what the plugin does when Harness starts: leave alone whatever works'),
});
export type SetupChoices = z.output<typeof setupInput>;

const uninstallInput = z.strictObject({
  ...common,
  purge: flag('Also delete run records, settings and backups'),
});
export type UninstallChoices = z.output<typeof uninstallInput>;

/** One step of a plan, or its outcome. */
export interface Row {
  id: string;
  title: string;
  target?: string;
  client?: string;
  /** The input field that asks for this optional step. */
  choice?: string;
  status: 'planned' | 'done' | 'unchanged' | 'kept' | 'manual' | 'failed';
  detail?: string;
  backup?: string;
}

export interface ClientState {
  id: string;
  name: string;
  file?: string;
  installed: boolean;
  registered: boolean;
}

export interface SetupReport {
  ok: boolean;
  /** `unconfirmed`: there was no terminal to ask at and no `yes`, so nothing was changed. */
  mode: 'applied' | 'dry_run' | 'unconfirmed' | 'list';
  /** With `list`, every step: `unchanged` is in place, `planned` is not. */
  steps: Row[];
  clients?: ClientState[];
  /** The choices that are still open. */
  offers?: string[];
  /** Starts our stable copy, by full paths. */
  command?: string;
}

const LABELS = {
  planned: 'to do',
  done: 'done',
  unchanged: 'ok',
  kept: 'kept',
  manual: 'by hand',
  failed: 'FAILED',
};

export const renderRows = (rows: Row[]): string =>
  rows
    .map(({ status, title, detail, target, backup }) =>
      [
        `${LABELS[status].padEnd(8)} ${title}${detail ? `: ${detail}` : ''}`,
        ...(target && (status === 'planned' || status === 'done') ? [`         ${target}`] : []),
        ...(backup ? [`         backup: ${backup}`] : []),
      ].join('\n'),
    )
    .join('\n');

function renderClient({ id, file, installed, registered }: ClientState): string {
  const state = registered ? 'set up' : installed ? 'found' : '-';
  return `${id.padEnd(15)} ${state.padEnd(7)} ${file ?? `no file; see setup --client ${id}`}`;
}

function nextSteps({ mode, steps, offers = [], command }: SetupReport): string[] {
  if (mode === 'dry_run') return ['Nothing was changed.'];
  if (mode === 'unconfirmed') return ['Nothing was changed. Add --yes to make these changes.'];
  if (command === undefined) return [];
  const flags = offers.map((field) => `--${field.replaceAll('_', '-')}`);
  return [
    ...(steps.some((row) => row.client)
      ? []
      : ['No client was found. Name one with --client; --list shows them.']),
    ...(steps.some((row) => row.status === 'done')
      ? ['Clients and Harness see new entries at their next start.']
      : []),
    ...(offers.includes('replace') ? ['An older bridge competes with ours; --replace removes it.'] : []),
    ...(flags.length > 0 ? [`Optional: ${flags.join(' ')}`] : []),
    `Check it all with: ${command} doctor`,
  ];
}

const shared = {
  render: (report: SetupReport): string =>
    report.clients?.map(renderClient).join('\n') ??
    [renderRows(report.steps) || 'There is nothing of ours to remove.', nextSteps(report).join('\n')]
      .join('\n\n')
      .trim(),
  exitCode: ({ ok, mode }: SetupReport): number => (mode === 'unconfirmed' ? 2 : ok ? 0 : 1),
};
const commonFlags = { clients: '--client <id>', yes: '-y, --yes', project: '--project <folder>' };

export const setup = operation({
  ...shared,
  name: 'setup',
  description: 'Register with the installed clients and Harness profiles.',
  input: setupInput,
  effect: 'changes',
  commands: [
    {
      name: 'setup',
      flags: {
        ...commonFlags,
        profiles: '--profile <name>',
        models: '--model <id>',
        provider: '--provider <name>',
        provider_url: '--provider-url <url>',
        provider_api: '--provider-api <api>',
        key_file: '--key-file <file>',
        key_var: '--key-var <name>',
        pass_env: '--pass-env <name>',
      },
    },
  ],
  handleLocally: async (input, context) => (await import('../setup/setup.ts')).runSetup(input, context),
});

export const uninstall = operation({
  ...shared,
  name: 'uninstall',
  description: 'Remove what setup made.',
  input: uninstallInput,
  effect: 'destroys',
  commands: [{ name: 'uninstall', flags: commonFlags }],
  handleLocally: async (input, context) =>
    (await import('../setup/uninstall.ts')).runUninstall(input, context),
});
