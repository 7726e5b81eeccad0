import { Command as CliCommand, CommanderError } from 'commander';
import { delegationOperations } from '../operations/delegation-topics.ts';
import type { Command, Operation } from '../operations/operation.ts';
import { ForemanError } from '../shared/errors.ts';
import { VERSION } from '../shared/version.ts';
import { execute, reportFailure, type Manner } from './execute.ts';
import { declareInput } from './options.ts';

const GROUPS: Record<string, string> = {
  daemon: 'Show or stop the background process that owns the runs.',
  task: 'Publish, claim and complete tasks in the queue.',
  doubao: "Drive the user's Doubao desktop app.",
};

/** The MCP server and the ACP agent are faces of their own, so they are no operations. */
function addFaceCommands(program: CliCommand): void {
  program
    .command('acp')
    .description('Be an ACP agent over standard input and output.')
    .action(async () => (await import('../acp/agent.ts')).serve());
  program
    .command('channel', { hidden: true })
    .action(async () => (await import('../mcp/channel.ts')).serve());
  program
    .command('mcp')
    .description('Serve MCP over standard input and output.')
    .addOption(
      program
        .createOption('--tools <set>', 'The tools to list; all can be called')
        .choices(['default', 'queue', 'all'])
        .default('default'),
    )
    .action(async ({ tools }: { tools: 'default' | 'queue' | 'all' }) =>
      (await import('../mcp/stdio.ts')).serve(tools),
    );
}

function addCommand(program: CliCommand, operation: Operation, command: Command, detailed: boolean): void {
  const words = command.name.split(' ');
  const name = words.pop() ?? '';
  let parent = program;
  for (const group of words) {
    parent =
      parent.commands.find((known) => known.name() === group) ??
      parent.command(group).description(GROUPS[group] ?? '');
  }
  const cli = parent.command(name).description(command.summary ?? operation.description);
  if (!detailed) return;
  const readInput = declareInput(cli, operation, command);
  cli.option('--json', 'Print one line of JSON');
  for (const [flags, help] of [
    ['-q, --quiet', 'Show no progress'],
    ['-v, --verbose', 'Show progress even without a terminal'],
    ['--no-input', 'Never prompt'],
  ] as const) {
    cli.option(flags, help);
  }
  cli.action(async (): Promise<void> =>
    execute(operation, await readInput(), command.name, cli.opts<Manner>()),
  );
}

const commandsOf = (operations: Operation[]) =>
  operations.flatMap((operation) => (operation.commands ?? []).map((command) => ({ operation, command })));

/** Only the commands that `isWanted` get their options, since deriving them all would slow every start. */
export function buildProgram(operations: Operation[], isWanted: (command: Command) => boolean): CliCommand {
  const program = new CliCommand('dsh-foreman')
    .description('Hand a coding task to DeepSeek Harness, and get back a short, measured result.')
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError() {} });
  for (const { operation, command } of commandsOf(operations))
    addCommand(program, operation, command, isWanted(command));
  addFaceCommands(program);
  return program;
}

/** dsh-ai-bridge's scripts take options before their command too, as in `doubao --target work state`. */
async function withCommandFirst(words: string[]): Promise<string[]> {
  const [group = '', next = ''] = words;
  if (!Object.hasOwn(GROUPS, group) || !next.startsWith('-')) return words;
  const { operations } = await import('../operations/index.ts');
  const names = new Set(commandsOf(operations).map(({ command }) => command.name));
  const at = words.findIndex((word) => names.has(`${group} ${word}`));
  return at < 0 ? words : [group, ...words.slice(at, at + 1), ...words.slice(1).toSpliced(at - 1, 1)];
}

export async function main(args: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', () => process.exit());
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const json = options.includes('--json');
  // `--json` may come before the command too.
  const words = await withCommandFirst(
    args[0] === '--json' ? [...options.slice(1), '--json', ...args.slice(options.length)] : args,
  );
  const named = `${words
    .filter((word) => word !== 'help')
    .slice(0, 3)
    .join(' ')} `;
  const isWanted = ({ name }: Command) => named.startsWith(`${name} `);
  const choose = (operations: Operation[]) =>
    commandsOf(operations).findLast(({ command }) => isWanted(command));
  const operations = choose(delegationOperations)
    ? delegationOperations
    : (await import('../operations/index.ts')).operations;
  const chosen = choose(operations);
  const program = buildProgram(operations, isWanted);
  try {
    if (words.length === 0) program.outputHelp();
    else
      await program.parseAsync(
        chosen?.command.passThrough && words[0] !== 'help' ? words.toSpliced(1, 0, '--') : words,
        { from: 'user' },
      );
  } catch (error) {
    if (!(error instanceof CommanderError)) return reportFailure(error, json, chosen?.operation);
    if (error.exitCode === 0) return;
    const problem =
      error.code === 'commander.help'
        ? 'a command is missing'
        : error.message
            .replace(/^error: /, '')
            .replace('\n', ' ')
            .replace(/\.$/, '');
    const help = ['dsh-foreman', chosen?.command.name, '--help'].filter(Boolean).join(' ');
    reportFailure(new ForemanError('invalid_input', `${problem}. See "${help}".`), json, chosen?.operation);
  }
}
