import { createWriteStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { SESSION_MARK, type CheckExit, type CheckRequest } from '../harness/host.ts';
import { PRIVATE_FILE } from '../shared/home.ts';
import { agentOf, service, type Context } from './harness-api.ts';

const KILL_GRACE_MS = 500;
const MAX_LOG_BYTES = 1024 ** 3;

// Not `shell.execute`, which keeps only the end of the output and stops a command after ten minutes.
export async function runCheck(
  ctx: Context,
  { sessionId, script, directory, env, logPath }: CheckRequest,
  signal = new AbortController().signal,
): Promise<CheckExit> {
  const subprocess = service(ctx, 'subprocess');
  const { session } = await agentOf(ctx, sessionId);
  const policy = service(ctx, 'sandboxPolicy').resolve({ session });
  // Programs are looked up on Harness's PATH: the caller's may include folders that the worker can write.
  const locate = async ([program = '', ...args]: string[]) => [
    await subprocess.resolveExecutable(program),
    ...args,
  ];
  const shell = await locate(ctx.get('shell')?.argv?.({ command: script }) ?? ['bash', '-c', script]);
  const { argv, denialSignatures } =
    policy.mode === 'danger-full-access'
      ? { argv: shell, denialSignatures: [] }
      : await service(ctx, 'sandbox').confine(shell, policy, signal);

  const child = subprocess.spawn({
    argv: await locate(argv),
    cwd: directory,
    env: { ...env, [SESSION_MARK]: sessionId },
    stdio: { stdin: 'ignore', stdout: 'pipe', stderr: 'pipe' },
    graceMs: KILL_GRACE_MS,
    signal,
  });
  const log = createWriteStream(logPath, PRIVATE_FILE).on('error', () => child.terminate());
  const outputs = [child.stdout, child.stderr];
  for (const output of outputs) {
    output.on('error', () => child.terminate()).pipe(log, { end: false });
    output.on('data', () => log.bytesWritten > MAX_LOG_BYTES && child.terminate());
  }
  try {
    const { exitCode } = await child.done;
    return { exitCode, denialPhrases: denialSignatures };
  } finally {
    // Also ends what the check left running, which would hold its pipes open.
    child.terminate();
    const drained = { signal: AbortSignal.timeout(2 * KILL_GRACE_MS) };
    await Promise.allSettled(outputs.map((output) => finished(output, drained)));
    for (const output of outputs) output.destroy();
    await finished(log.end());
  }
}
