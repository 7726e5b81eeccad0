// The stage in which we have the folder: checks, flags and review, and whether to send the work back.
import { discoverChecks } from '../evidence/discover-checks.ts';
import { flagChanges } from '../evidence/integrity/flags.ts';
import { flagIgnoredFailures, flagTestRuns, splitFailures } from '../evidence/integrity/test-runs.ts';
import type { Flag, SnapshotId } from '../evidence/types.ts';
import { plural } from '../shared/text.ts';
import { rememberOutcome, runCheck, type Check } from './checks.ts';
import type { RunContext } from './context.ts';
import { repairPrompt, taskPrompt } from './messages.ts';
import { review } from './review.ts';
import { allChanges, firstSnapshot, lastSnapshot, type CheckResult, type Prompt, type Run } from './run.ts';
import { takeSnapshot } from './spans.ts';

const MAX_CHOSEN_CHECKS = 10;

/** The named checks first. There are both kinds when a steer names one for a run that had none. */
async function checksToRun({ run, snapshots }: RunContext, before: SnapshotId): Promise<Check[]> {
  const named = run.task.checks.map((command) => ({ command }));
  const paths = allChanges(run).flatMap(({ path, from }) => (from === undefined ? [path] : [path, from]));
  const namedByItsTasks = run.batch !== undefined && named.length > 0;
  if (!run.task.discoverChecks || namedByItsTasks || paths.length === 0) return named;
  const found = await discoverChecks(snapshots.view(before), paths);
  const chosen = found
    .filter(({ command, directory }) => directory !== '' || !run.task.checks.includes(command))
    .map(({ command, directory }) => ({ command, directory: directory || undefined, chosen: true }));
  return [...named, ...chosen];
}

const notRun = (check: Check, count: number): CheckResult => ({
  ...check,
  outcome: 'could_not_run',
  passed: false,
  exit_code: null,
  seconds: 0,
  output_tail: '',
  log: '',
  fix: `We choose at most ${MAX_CHOSEN_CHECKS} checks, which leaves ${plural(count, 'changed package')} untested. Name a check that covers them all.`,
});

/** The checks run the worker's code, which can rewrite a test, and a resumed run's folder may have been edited. */
async function flagsSinceTheWork(
  context: RunContext,
  before: SnapshotId,
  checks: string[],
  signal: AbortSignal,
): Promise<Flag[]> {
  const { run, snapshots } = context;
  const now = await takeSnapshot(context, signal);
  const after = lastSnapshot(run);
  if (run.spans.length === 1 && now === after) return [];
  const examined = new Map(allChanges(run).map((change) => [change.path, change.after?.hash]));
  const changes = (await snapshots.changes([{ before, after: now }])).filter(
    (change) =>
      change.before && !(examined.has(change.path) && examined.get(change.path) === change.after?.hash),
  );
  if (changes.length === 0) return [];
  return flagChanges({
    changes,
    before: snapshots.view(before),
    readText: (state) => snapshots.readText(state),
    checks,
  });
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
  const tooMany = checks.splice(task.checks.length + MAX_CHOSEN_CHECKS);
  const commands = checks.map(({ command }) => command);
  const flags = await flagsOfChanges(context, commands);
  const results: CheckResult[] = [];
  for (const [index, check] of checks.entries()) {
    const { result, tests } = await runCheck(context, check, signal);
    const baseline = run.baselines[check.command];
    if (!check.chosen && !task.readOnly) rememberOutcome(context, after, result, tests);
    if (evidence.repairStalled && result.passed && evidence.checks[index]?.outcome === 'failed')
      result.flaky = true;
    result.baseline = baseline?.outcome;
    if (tests && result.passed) flags.push(...flagIgnoredFailures(check.command, tests));
    if (baseline && tests && result.passed) flags.push(...flagTestRuns(check.command, baseline.tests, tests));
    if (baseline && tests && result.outcome === 'failed') {
      const { fresh, old } = splitFailures(baseline.tests, tests);
      Object.assign(result, { new_failures: fresh, old_failures: old });
    }
    results.push(result);
  }
  if (checks.length > 0) flags.push(...(await flagsSinceTheWork(context, before, commands, signal)));
  evidence.checks = [...results, ...tooMany.slice(0, 1).map((check) => notRun(check, tooMany.length))];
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
