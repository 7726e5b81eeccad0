import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckLog, type TestReport } from '../evidence/check-log.ts';
import { judgeCheck } from '../evidence/check-outcome.ts';
import { checkLaunch } from '../evidence/check-script.ts';
import type { SnapshotId } from '../evidence/types.ts';
import { SECOND } from '../shared/duration.ts';
import { codeOf, messageOf } from '../shared/errors.ts';
import { PRIVATE_FOLDER } from '../shared/home.ts';
import { clip, oneLine } from '../shared/text.ts';
import type { RunContext } from './context.ts';
import { inCopy } from './isolation/repoint.ts';
import type { CheckResult } from './run.ts';

export type Check = Pick<CheckResult, 'command' | 'directory' | 'chosen'>;

export const logsFolder = (home: string, runId: string): string => join(home, 'logs', runId);

/** Runs one command in the session's sandbox. `tests` is absent if it never started. */
export async function runCheck(
  context: RunContext,
  check: Check,
  signal: AbortSignal,
): Promise<{ result: CheckResult; tests?: TestReport }> {
  const { run, host } = context;
  signal.throwIfAborted();
  mkdirSync(logsFolder(context.home, run.id), PRIVATE_FOLDER);
  const log = join(logsFolder(context.home, run.id), `check-${randomUUID().slice(0, 8)}.log`);
  const directory = join(run.cwd, check.directory ?? '');
  const usesCargo = /\bcargo\b/.test(check.command) || existsSync(join(directory, 'Cargo.toml'));
  const launch = checkLaunch(inCopy(check.command, run.copy), {
    shell: host.info.shell,
    platform: process.platform,
    env: Object.fromEntries(
      Object.entries(context.env).map(([name, value]) => [name, inCopy(value, run.copy)]),
    ),
    usesCargo,
  });
  const started = Date.now();
  const conclude = (
    found: Pick<CheckResult, 'outcome' | 'exit_code' | 'output_tail' | 'timed_out' | 'fix'>,
  ): CheckResult => {
    context.report(`check ${found.outcome.replaceAll('_', ' ')}: ${clip(oneLine(check.command), 80)}`);
    const seconds = Math.round((Date.now() - started) / 100) / (SECOND / 100);
    return { ...check, ...found, passed: found.outcome === 'passed', seconds, log };
  };

  if (!existsSync(directory)) {
    const fix = `Its folder, ${directory}, no longer exists. Restore it, or name another check.`;
    return { result: conclude({ outcome: 'could_not_run', exit_code: null, output_tail: '', fix }) };
  }

  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), run.task.checkTimeoutMs);
  try {
    const request = { sessionId: run.sessionId, directory, logPath: log, ...launch };
    const exit = await host.call('runCheck', request, AbortSignal.any([signal, limit.signal]));
    clearTimeout(timer);
    signal.throwIfAborted();
    const output = await readCheckLog(log);
    const before = run.baselines[check.command];
    // A process can catch our signal and exit 0.
    const judged = limit.signal.aborted
      ? ({ outcome: 'failed', timed_out: true } as const)
      : judgeCheck(exit, output, {
          folder: run.cwd,
          ranBefore: before?.outcome === 'passed',
          readOnly: run.task.readOnly,
        });
    return {
      result: conclude({ ...judged, exit_code: exit.exitCode, output_tail: output.excerpt }),
      tests: output.tests,
    };
  } catch (error) {
    signal.throwIfAborted();
    if (codeOf(error) === 'disconnected') throw error;
    return {
      result: conclude({ outcome: 'could_not_run', exit_code: null, output_tail: '', fix: messageOf(error) }),
    };
  } finally {
    clearTimeout(timer);
  }
}

const baselineKey = ({ run, env }: RunContext, snapshot: SnapshotId, command: string) =>
  createHash('sha256')
    .update(JSON.stringify([run.cwd, snapshot, command, env.PATH]))
    .digest('hex');

/** Remembers how a check fared on this exact content, so that a later run need not run it first. */
export function rememberOutcome(
  context: RunContext,
  snapshot: SnapshotId,
  result: CheckResult,
  tests?: TestReport,
): void {
  // What stopped it lies outside the snapshot, and may be mended by next time.
  if (!tests || result.outcome === 'could_not_run' || result.timed_out) return;
  context.store.saveBaseline(baselineKey(context, snapshot, result.command), {
    outcome: result.outcome,
    tests,
  });
}

/** Finds how the named checks fare before the work. Returns whether any had to be run. */
export async function takeBaselines(context: RunContext, snapshot: SnapshotId): Promise<boolean> {
  const { run } = context;
  let ranAny = false;
  for (const command of run.task.checks) {
    const known = context.store.baseline(baselineKey(context, snapshot, command));
    if (known) {
      run.baselines[command] = known;
      continue;
    }
    context.report(`before the work, running: ${clip(oneLine(command), 80)}`);
    const { result, tests } = await runCheck(context, { command }, context.signal);
    rememberOutcome(context, snapshot, result, tests);
    if (tests) run.baselines[command] = { outcome: result.outcome, tests };
    ranAny = true;
  }
  return ranAny;
}
