// The stage in which we have the folder: checks, flags and review, and whether to send the work back.
import { discoverChecks } from '../evidence/discover-checks.ts';
import { flagChanges } from '../evidence/integrity/flags.ts';
import { flagTestRuns, splitFailures } from '../evidence/integrity/test-runs.ts';
import type { Flag, SnapshotId } from '../evidence/types.ts';
import { rememberOutcome, runCheck, type Check } from './checks.ts';
import type { RunContext } from './context.ts';
import { repairPrompt, taskPrompt } from './messages.ts';
import { review } from './review.ts';
import { allChanges, firstSnapshot, lastSnapshot, type CheckResult, type Prompt, type Run } from './run.ts';

async function checksToRun({ run, snapshots }: RunContext, before: SnapshotId): Promise<Check[]> {
  if (run.task.checks.length > 0) return run.task.checks.map((command) => ({ command }));
  const paths = allChanges(run).flatMap(({ path, from }) => (from === undefined ? [path] : [path, from]));
  if (!run.task.discoverChecks || paths.length === 0) return [];
  const found = await discoverChecks(snapshots.view(before), paths);
  return found.map(({ command, directory }) => ({
    command,
    directory: directory || undefined,
    chosen: true,
  }));
}

export async function flagsOfChanges(
  { run, snapshots }: Pick<RunContext, 'run' | 'snapshots'>,
  checks: string[],
): Promise<Flag[]> {
  // A worker can leave a process behind that writes between its tool calls, so a person's edits are examined too.
  const changes = allChanges(run);
  const first = firstSnapshot(run);
  if (changes.length === 0 || first === undefined) return [];
  return flagChanges({
    changes,
    before: snapshots.view(first),
    readText: (state) => snapshots.readText(state),
    checks,
    scope: run.task.scope,
  });
}

export async function measure(context: RunContext, signal: AbortSignal): Promise<void> {
  const { run } = context;
  const { task, evidence } = run;
  const before = firstSnapshot(run);
  const after = lastSnapshot(run);
  if (before === undefined || after === undefined) return;

  const checks = await checksToRun(context, before);
  const flags = await flagsOfChanges(
    context,
    checks.map(({ command }) => command),
  );
  const results: CheckResult[] = [];
  for (const [index, check] of checks.entries()) {
    const { result, tests } = await runCheck(context, check, signal);
    const baseline = run.baselines[check.command];
    if (!check.chosen && !task.readOnly) rememberOutcome(context, after, result, tests);
    if (evidence.repairStalled && result.passed && evidence.checks[index]?.outcome === 'failed')
      result.flaky = true;
    result.baseline = baseline?.outcome;
    if (baseline && tests && result.passed) flags.push(...flagTestRuns(check.command, baseline.tests, tests));
    if (baseline && tests && result.outcome === 'failed') {
      const { fresh, old } = splitFailures(baseline.tests, tests);
      Object.assign(result, { new_failures: fresh, old_failures: old });
    }
    results.push(result);
  }
  evidence.checks = results;
  // Nothing has changed since the last review, so its findings stand.
  if (evidence.repairStalled && evidence.review?.outcome === 'done') return;
  evidence.flags = flags;
  evidence.review = undefined;

  const wanted = task.review ?? (allChanges(run).length > 0 || task.requirements.length > 0);
  // Work that is going back, or is rejected anyway, is not worth a review.
  const doomed =
    results.some(({ outcome, chosen }) => outcome === 'failed' && !chosen) || repairFor(run) !== undefined;
  if (wanted && !doomed) evidence.review = await review(context, after, signal);
}

/** The message for another round, if one is due. */
export function repairFor({ task, evidence, batch }: Run): Prompt | undefined {
  if (evidence.repairRounds >= task.repair || evidence.repairStalled || task.readOnly) return undefined;
  // A check that we chose may have failed all along, so it gets one round.
  const failed = evidence.checks.filter(
    ({ outcome, chosen }) => outcome === 'failed' && !(chosen && evidence.repairRounds > 0),
  );
  const unmet =
    evidence.review?.outcome === 'done'
      ? evidence.review.requirements.filter(({ status }) => status === 'unmet')
      : [];
  if (failed.length === 0 && unmet.length === 0) return undefined;
  const isLast = evidence.repairRounds + 1 === task.repair;
  const { sender, text } = repairPrompt(task, failed, unmet);
  // The worker on a merged whole has not been told what its tasks were.
  const briefed = batch && evidence.repairRounds === 0 ? `${taskPrompt(task, sender).text}\n\n${text}` : text;
  return { sender, text: briefed, model: isLast ? task.repairModel : undefined };
}
