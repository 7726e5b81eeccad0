// Derives a command's arguments and options from its operation's schema, and reads them back as its input.
import { buffer } from 'node:stream/consumers';
import { Argument, Option, type Command as CliCommand } from 'commander';
import type { Command, Operation } from '../operations/operation.ts';
import { describeInput, type Field } from '../operations/schema.ts';
import { ForemanError } from '../shared/errors.ts';

const MAX_STDIN_BYTES = 32 * 1024 * 1024;

type Input = Record<string, unknown>;

const fieldOf = (argument: string) => argument.replaceAll(/[<>[\].]/g, '');

function defaultFlags(name: string, field: Field): string {
  const flag = name.replaceAll(/_|(?=[A-Z])/g, '-').toLowerCase();
  if (field.type === 'boolean') return field.default === true ? `--no-${flag}` : `--${flag}`;
  const isNumber = field.type === 'integer' || field.type === 'number';
  return `--${flag} <${field.duration ? 'duration' : (field.enum?.join('|') ?? (isNumber ? 'n' : 'text'))}>`;
}

function helpFor(field: Field, flags: string): string {
  const text = field.description ?? '';
  if (field.type === 'boolean' && flags.startsWith('--no-'))
    return `Do not ${text.charAt(0).toLowerCase()}${text.slice(1).replace(/ \(default.*\)$/, '')}`;
  const shownDefault =
    field.default !== undefined &&
    field.type !== 'boolean' &&
    field.type !== 'array' &&
    ` (default: ${JSON.stringify(field.default)})`;
  return `${text}${shownDefault || ''}${field.type === 'array' ? ' (repeatable)' : ''}`;
}

/** Text that is not a number stays text, for the schema to refuse by name. */
function fromText(text: string, field: Field | undefined): unknown {
  const isNumber = field?.type === 'integer' || field?.type === 'number';
  if (isNumber && text.trim() !== '' && !Number.isNaN(Number(text))) return Number(text);
  return field?.enum?.find((choice) => String(choice).toLowerCase() === text.toLowerCase()) ?? text;
}

async function readStdin(): Promise<string> {
  async function* limited() {
    let size = 0;
    for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_STDIN_BYTES)
        throw new ForemanError(
          'invalid_input',
          'Standard input is over 32 MiB. Put the text in a file of the project and refer to it.',
        );
      yield chunk;
    }
  }
  const { decodeText } = await import('../shared/decode.ts');
  return decodeText(await buffer(limited()), 'Standard input')
    .replaceAll('\r\n', '\n')
    .trim();
}

/** Declares the arguments and options on `cli`, and returns the function that gives the input once they are parsed. */
export function declareInput(cli: CliCommand, operation: Operation, command: Command): () => Promise<Input> {
  const fields = describeInput(operation.input).properties ?? {};
  const positional = command.arguments ?? [];
  const input: Input = {};
  const read = (name: string, text: string, field = fields[name]) =>
    command.parse?.[name]?.(text) ?? fromText(text, field);

  for (const argument of positional)
    cli.addArgument(new Argument(argument, fields[fieldOf(argument)]?.description));
  for (const [name, field] of Object.entries(fields)) {
    const flags = command.flags?.[name] ?? defaultFlags(name, field);
    if (
      flags === false ||
      name in (command.fixed ?? {}) ||
      positional.some((argument) => fieldOf(argument) === name)
    )
      continue;
    const option = new Option(flags, helpFor(field, flags));
    option.negate &&= field.type === 'boolean';
    // Commander would store `--no-check` and `--check` under one name, so each is caught as its own event.
    const event = option.long?.slice(2) ?? option.name();
    option.name = () => event;
    cli.addOption(option).on(`option:${event}`, (text: string) => {
      if (field.type === 'boolean' && !option.required) input[name] = !option.negate;
      else if (field.type !== 'array') input[name] = read(name, text);
      else input[name] = [...((input[name] as unknown[] | undefined) ?? []), read(name, text, field.items)];
    });
    if (field.undoable) {
      const undo = new Option(`--no-${event}`, `Undo --${event}`);
      undo.name = () => `no-${event}`;
      cli.addOption(undo).on(`option:no-${event}`, () => (input[name] = false));
    }
  }
  for (const flags of command.ignores ?? []) cli.addOption(new Option(flags).hideHelp());
  if (command.stdin) cli.option('--stdin', `Read the ${command.stdin} from standard input`);

  return async () => {
    const typed = new Map(
      positional.map((argument, index) => [
        fieldOf(argument),
        [cli.processedArgs[index] ?? []].flat() as string[],
      ]),
    );
    const words = command.stdin === undefined ? undefined : typed.get(command.stdin);
    if (command.stdin && (cli.opts().stdin || words?.join(' ') === '-')) {
      if (words?.length && words.join(' ') !== '-') {
        throw new ForemanError(
          'invalid_input',
          `The ${command.stdin} was given both as words and by --stdin. Use one of them.`,
        );
      }
      typed.set(command.stdin, [await readStdin()]);
    }
    for (const [name, texts] of typed) {
      if (texts.length === 0) continue;
      const isList = fields[name]?.type === 'array' && !command.parse?.[name];
      input[name] = isList
        ? texts.map((text) => read(name, text, fields[name]?.items))
        : read(name, texts.join(' '));
    }
    return { ...input, ...command.fixed };
  };
}
