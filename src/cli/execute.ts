import { Client } from '../daemon/client.ts';
import { approvalIn, approvalQuestion } from '../operations/approval.ts';
import { decide } from '../operations/control.ts';
import { wait } from '../operations/delegate.ts';
import type { AbortReason, CallContext, Operation } from '../operations/operation.ts';
import { senderName, type Caller } from '../shared/caller.ts';
import { delegationDepth, travellingEnvironment } from '../shared/environment.ts';
import { codeOf, toForemanError } from '../shared/errors.ts';
import { foremanHome } from '../shared/home.ts';
import { confirm, plain, showProgress, withColour } from './terminal.ts';

export interface Manner {
  json?: boolean;
  quiet?: boolean;
  verbose?: boolean;
  /** False with `--no-input`. */
  input?: boolean;
}

function cliCaller(): Caller {
  const { env } = process;
  const agent = env.CLAUDECODE ? 'claude' : env.CODEX_THREAD_ID ? 'codex' : 'script';
  return {
    face: 'cli',
    id: `cli:${process.cwd()}`,
    sender: senderName(env.DSH_FOREMAN_SENDER || agent),
    folder: process.cwd(),
    env: travellingEnvironment(),
    depth: delegationDepth(),
  };
}

/** The first signal asks the operation to finish; a second ends this process as usual. */
function abortOnSignals(): AbortSignal {
  const controller = new AbortController();
  const abort = (reason: AbortReason) => () => controller.abort(reason);
  process.once('SIGINT', abort('interrupt')).once('SIGTERM', abort('detach'));
  return controller.signal;
}

function textOf(operation: Operation, output: unknown, { json }: Manner): string {
  if (json) return JSON.stringify(output ?? null);
  const { isTTY } = process.stdout;
  const text = (isTTY ? operation.renderForTerminal?.(output) : undefined) ?? operation.render?.(output);
  if (text === undefined) return output === undefined ? '' : JSON.stringify(output, null, 2);
  return isTTY ? withColour(plain(text)) : plain(text);
}

export function reportFailure(thrown: unknown, json: boolean | undefined, operation?: Operation): void {
  const { code, message } = toForemanError(thrown);
  const isUsage = code === 'invalid_input' || code === 'not_found';
  const failure = {
    ok: false,
    exit_code: isUsage ? (operation?.usageExitCode ?? 2) : 1,
    reason: isUsage ? 'invalid_input' : 'runtime_error',
    error: message,
  };
  if (json) console.log(JSON.stringify({ ...operation?.blankOutput, ...failure }));
  else console.error(`dsh-foreman: ${plain(message)}`);
  process.exitCode = failure.exit_code;
}

export async function execute(
  first: Operation,
  input: unknown,
  commandName: string,
  manner: Manner,
): Promise<void> {
  const client = new Client(foremanHome());
  const showsProgress = !manner.quiet && (manner.verbose || process.stderr.isTTY);
  const context: CallContext = {
    caller: cliCaller(),
    signal: abortOnSignals(),
    report: showsProgress ? showProgress : () => {},
  };
  const hasPerson =
    manner.input !== false && process.stdin.isTTY && process.stderr.isTTY && first.blankOutput !== undefined;
  try {
    let operation = first;
    let output = await client.call(operation, input, context, commandName);
    for (let approval = approvalIn(output); approval && hasPerson; approval = approvalIn(output)) {
      const allow = await confirm(approvalQuestion(approval));
      if (allow === undefined) break;
      await client
        .call(decide, { run_id: approval.run_id, id: approval.id, allow }, context)
        .catch((error: unknown) => {
          if (codeOf(error) !== 'conflict') throw error;
          context.report('it was already decided in Harness');
        });
      operation = wait;
      output = await client.call(wait, { run_id: (output as { run_id: string }).run_id }, context);
    }
    const text = textOf(operation, output, manner);
    if (text !== '') console[operation.isDiagnostic?.(output) ? 'error' : 'log'](text);
    process.exitCode = operation.exitCode?.(output) ?? 0;
  } finally {
    const note = client.takeNote();
    if (note && !manner.quiet) console.error(plain(note));
    client.close();
  }
}
