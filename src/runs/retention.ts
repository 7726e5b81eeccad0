import { rm } from 'node:fs/promises';
import { expireSessions } from '../harness/session-logs.ts';
import { DAY } from '../shared/duration.ts';
import { logsFolder } from './checks.ts';
import type { RunResources } from './context.ts';
import { firstSnapshot, type Run } from './run.ts';

export const RETENTION_MS = 30 * DAY;

const snapshotsOf = (run: Run) => [
  firstSnapshot(run),
  run.openSpan?.before,
  run.batch?.start,
  run.batch?.latest,
  ...run.spans.flatMap(({ before, after }) => [before, after]),
];

/** Forgets runs, with their text and logs, once they are past the retention time. */
export async function expireOldRuns(
  { home, store, snapshots, copies, hosts }: RunResources,
  active: Run[],
): Promise<void> {
  for (const id of store.expire(Date.now() - RETENTION_MS))
    await rm(logsFolder(home, id), { recursive: true, force: true });
  await expireSessions(home, hosts, Date.now() - RETENTION_MS);
  await copies.tidy(active, RETENTION_MS);
  await snapshots.prune({ keep: active.flatMap(snapshotsOf).filter((id) => id !== undefined) });
}
