import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { FileChange, SnapshotId } from '../evidence/types.ts';
import type { RunContext } from './context.ts';
import { firstSnapshot, type Run } from './run.ts';
import { slackAt } from './tally.ts';

/** The run's folder as it is now, under the ignore rules that stood before the run. */
export const takeSnapshot = (
  { run, snapshots }: Pick<RunContext, 'run' | 'snapshots'>,
  signal?: AbortSignal,
): Promise<SnapshotId> => snapshots.take(run.cwd, { rulesFrom: firstSnapshot(run), signal });

function ctimeOf(path: string): number {
  try {
    return lstatSync(path).ctimeMs;
  } catch {
    return 0;
  }
}

/**
 * When a path last changed in the run: its own ctime, which no program can set. One that was deleted, or that moved
 * with its folder, has no such time, so that of its nearest changed folder stands in.
 */
function changedAt({ cwd, startedAt = 0 }: Pick<Run, 'cwd' | 'startedAt'>, path: string): number {
  const time = ctimeOf(join(cwd, path));
  return time + slackAt(time) >= startedAt || path === '.'
    ? time
    : changedAt({ cwd, startedAt }, dirname(path));
}

const fingerprint = ({ kind, after }: FileChange) => `${kind} ${after?.hash} ${after?.mode}`;

/** Ends the open stretch of work, and brings the lists of changes up to date. */
export async function closeSpan(context: Pick<RunContext, 'run' | 'snapshots' | 'tally'>): Promise<void> {
  const { run, tally } = context;
  const { openSpan, evidence } = run;
  if (!openSpan) return;
  const spans = [...run.spans, { before: openSpan.before, after: await takeSnapshot(context) }];
  const changes = await context.snapshots.changes(spans);

  const workerPaths = new Set(evidence.changes.map(({ path }) => path));
  const personStates = new Map(evidence.personChanges.map((change) => [change.path, fingerprint(change)]));
  const isWorkers = (change: FileChange) => {
    if (workerPaths.has(change.path)) return true;
    if (personStates.get(change.path) === fingerprint(change)) return false;
    return openSpan.blind === true || tally.wasBusyAt(changedAt(run, change.path));
  };
  const { worker = [], person = [] } = Object.groupBy(changes, (change) =>
    isWorkers(change) ? 'worker' : 'person',
  );
  // A folder's time tells only of its last change, so a person's other edit there hides when a file was deleted.
  const personFolders = new Set(
    person.filter(({ kind }) => kind !== 'deleted').map(({ path }) => dirname(path)),
  );
  const unsure = new Set(
    person.filter(({ kind, path }) => kind === 'deleted' && personFolders.has(dirname(path))),
  );

  evidence.changes =
    unsure.size === 0 ? worker : [...worker, ...unsure].toSorted((a, b) => (a.path < b.path ? -1 : 1));
  evidence.personChanges = person.filter((change) => !unsure.has(change));
  evidence.repairStalled = openSpan.repair && spans.at(-1)?.after === openSpan.before;
  // Checks and a review of an earlier round say nothing of the files as they are now.
  if (!evidence.repairStalled) Object.assign(evidence, { checks: [], review: undefined });
  run.spans = spans;
  run.openSpan = undefined;
}
