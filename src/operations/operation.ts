import type { z } from 'zod';
import type { Services } from '../daemon/services.ts';
import type { Caller } from '../shared/caller.ts';

/** The MCP tool lists that `mcp --tools` chooses from; `all` lists every tool. */
export type ToolSet = 'default' | 'queue';

export interface CallContext {
  caller: Caller;
  /** Aborted when the caller stops waiting; the reason is an `AbortReason`. A handler may still return a value. */
  signal: AbortSignal;
  /** One line of live progress: a terminal shows it on stderr, an MCP client as a progress notification. */
  report: (line: string) => void;
}

/** `interrupt` is Ctrl-C, `timeout` a time limit, and `detach` every other way of no longer waiting. */
export type AbortReason = 'interrupt' | 'timeout' | 'detach';

export interface DaemonContext extends CallContext {
  services: Services;
  /** Stays the same when a call is repeated after a lost connection. */
  callId: string;
}

export interface LocalContext extends CallContext {
  home: string;
  /** Runs another operation, starting the daemon if that one needs it. */
  call: <Schema extends z.ZodObject, Output>(
    operation: Operation<Schema, Output>,
    input: z.input<Schema>,
    options?: Partial<CallContext>,
  ) => Promise<Output>;
}

/** How an operation appears on the command line. A field that is not an argument becomes `--its-name`. */
export interface Command<Schema extends z.ZodObject = z.ZodObject> {
  /** One word, or a group and a word: `task claim`. */
  name: string;
  /** Defaults to the operation's description. */
  summary?: string;
  /** Fields taken by position: `<id>`, `[id]`, or `[words...]`, which joins words when the field is a string. */
  arguments?: string[];
  /** Other spellings, by field: `{ checks: '--check <command>' }`. False leaves the field out. */
  flags?: { [Field in keyof z.input<Schema>]?: string | false };
  /** A predecessor's options that have nothing to do here, such as `--interval <ms>`. Scripts may still pass them. */
  ignores?: string[];
  /** Every word after the name is an argument, even one that looks like an option of ours. */
  passThrough?: boolean;
  /** Values that this command always passes. */
  fixed?: Partial<z.input<Schema>>;
  /** The string field that `--stdin`, or a lone `-` in its place, reads from standard input. */
  stdin?: keyof z.input<Schema> & string;
  /** How to read a field's text, where the schema alone does not say. */
  parse?: { [Field in keyof z.input<Schema>]?: (text: string) => unknown };
}

interface Definition<Schema extends z.ZodObject, Output> {
  /** The MCP tool's name, and the daemon's name for the call. */
  name: string;
  description: string;
  /** A strict object. A field with `.meta({ unlisted: true })` works but is left out of MCP's catalog. */
  input: Schema;
  /** Anything but `reads` needs a caller that has proved it is not confined. */
  effect: 'reads' | 'changes' | 'destroys';
  /** Present if it is an MCP tool; names the lists that show it. Every tool can be called, listed or not. */
  tool?: ToolSet[];
  commands?: Command<Schema>[];
  /** The text for a model or a person. Without it they get JSON. */
  render?(output: Output): string;
  /** A friendlier text for a terminal, where pipes and models get `render` or JSON. */
  renderForTerminal?(output: Output): string;
  /** Defaults to 0. Over MCP, 1 marks the result as an error. */
  exitCode?(output: Output): number;
  /** The CLI prints such an output on stderr, since it is no result. */
  isDiagnostic?(output: Output): boolean;
  /** For bad usage, where a predecessor gave 2 another meaning. */
  usageExitCode?: number;
  /** Keys that `--json` prints beside the error when the call fails, so that a script finds the same keys either way. */
  blankOutput?: object;
  /** It takes `wait` and returns a `run_id` that dsh_wait knows, so MCP can answer with a task. */
  startsRun?: boolean;
}

/** Runs in the daemon. Faces load this definition at start, so it imports services as types only. */
interface DaemonOperation<Schema extends z.ZodObject, Output> extends Definition<Schema, Output> {
  /** Safe to send again after a lost connection. Reads always are. */
  repeatable?: boolean;
  /** The output when no daemon is running, for a call that should not start one. */
  withoutDaemon?(): Output;
  handle(input: z.output<Schema>, context: DaemonContext): Output | Promise<Output>;
}

/** Runs in the caller's own process, and loads what it needs with `import()`. */
interface LocalOperation<Schema extends z.ZodObject, Output> extends Definition<Schema, Output> {
  handleLocally(input: z.output<Schema>, context: LocalContext): Output | Promise<Output>;
}

export type Operation<Schema extends z.ZodObject = z.ZodObject, Output = unknown> =
  | DaemonOperation<Schema, Output>
  | LocalOperation<Schema, Output>;

const defined: Operation[] = [];

export function operation<Schema extends z.ZodObject, Output>(
  definition: Operation<Schema, Output>,
): Operation<Schema, Output> {
  defined.push(definition as Operation);
  return definition;
}

/** The operations that some modules export, each module's in the order that it defines them. */
export const operationsIn = (...modules: object[]): Operation[] =>
  modules.flatMap((module) => {
    const exported = new Set<unknown>(Object.values(module));
    return defined.filter((definition) => exported.has(definition));
  });
