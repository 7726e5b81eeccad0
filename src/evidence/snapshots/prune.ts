import type { SnapshotId } from '../types.ts';
import type { Objects, Work } from './objects.ts';
import type { RuleBook } from './rules.ts';
import { loadFiles, type Snapshot, type Tree } from './tree.ts';
import type { Update } from './versions.ts';

const DAY_MS = 86_400_000;
const ROWS_AT_ONCE = 200;

export interface Retention {
  days: number;
  bytes: number;
}

/** Pruning reads the whole store, so it waits until a day's worth has expired or the store is full. */
export function needsPruning(objects: Objects, keep: SnapshotId[], { days, bytes }: Retention): boolean {
  const overdue = objects
    .sql(
      `SELECT 1 FROM snapshots WHERE taken_at < ?
       AND id NOT IN (SELECT id FROM pins) AND id NOT IN (SELECT value FROM json_each(?))`,
    )
    .get(Date.now() - (days + 1) * DAY_MS, JSON.stringify(keep));
  const size = objects
    .sql('SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size')
    .get();
  return overdue !== undefined || Number(size?.bytes) > bytes;
}

/** Keeps `keep`, what is pinned, and then the newest snapshots that fit. Nothing may write to the store meanwhile. */
export function* prune(objects: Objects, keep: SnapshotId[], { days, bytes }: Retention): Work<void> {
  objects.sql('CREATE TEMP TABLE IF NOT EXISTS reached (hash TEXT PRIMARY KEY) WITHOUT ROWID').run();
  objects.sql('DELETE FROM reached').run();
  let reachedBytes = 0;
  const reach = (hash: string): void => {
    if (objects.sql('INSERT OR IGNORE INTO reached VALUES (?)').run(hash).changes === 0) return;
    reachedBytes += Number(
      objects.sql('SELECT length(data) AS n FROM objects WHERE hash = ?').get(hash)?.n ?? 0,
    );
  };
  // A user's file can have the very bytes of one of our listings, so being reached does not mean having been opened.
  const opened = new Set<string>();
  const open = (hash: string): boolean => {
    reach(hash);
    return !opened.has(hash) && Boolean(opened.add(hash));
  };
  function* reachTree(hash: string): Work<void> {
    if (!open(hash)) return;
    const { files, folders } = objects.json<Tree>(hash);
    for (const [, , contents] of open(files) ? loadFiles(objects, files) : []) {
      reach(contents);
      yield;
    }
    for (const [, subtree] of folders) yield* reachTree(subtree);
  }

  const snapshots = objects
    .sql(
      `SELECT id, taken_at, id IN (SELECT id FROM pins UNION SELECT value FROM json_each(?)) AS needed
       FROM snapshots ORDER BY needed DESC, taken_at DESC`,
    )
    .all(JSON.stringify(keep)) as { id: string; taken_at: number; needed: number }[];
  for (const { id, taken_at, needed } of snapshots) {
    // Stopping well short of the limit keeps the next snapshot from setting off another pruning.
    if (!needed && (taken_at < Date.now() - days * DAY_MS || reachedBytes > bytes / 2)) {
      objects.sql('DELETE FROM snapshots WHERE id = ?').run(id);
      continue;
    }
    const { tree, rules } = objects.json<Snapshot>(id);
    reach(id);
    for (const [, { repository }] of open(rules) ? objects.json<RuleBook>(rules) : []) {
      if (repository) reach(repository.tracked);
    }
    yield* reachTree(tree);
  }

  objects.sql('DELETE FROM writes WHERE finished AND written_at < ?').run(Date.now() - days * DAY_MS);
  for (const { updates } of objects.sql('SELECT updates FROM writes').all()) {
    for (const { from, to } of JSON.parse(String(updates)) as Update[]) {
      for (const version of [from, to]) if (version) reach(version.hash);
      yield;
    }
  }

  // Scans go first: one that outlived its objects, after a crash here, would vouch for contents that are gone.
  for (const { rowid, tree } of objects.sql('SELECT rowid, tree FROM scans').all()) {
    if (!opened.has(String(tree))) objects.sql('DELETE FROM scans WHERE rowid = ?').run(Number(rowid));
    yield;
  }
  const lastRow = Number(objects.sql('SELECT max(rowid) AS n FROM objects').get()?.n);
  for (let row = 0; row <= lastRow; row += ROWS_AT_ONCE) {
    objects
      .sql('DELETE FROM objects WHERE rowid >= ? AND rowid < ? AND hash NOT IN reached')
      .run(row, row + ROWS_AT_ONCE);
    yield;
  }
  objects.sql('DELETE FROM reached').run();
  while (Number(objects.sql('PRAGMA freelist_count').get()?.freelist_count) > 0) {
    objects.sql(`PRAGMA incremental_vacuum(${ROWS_AT_ONCE})`).all();
    yield;
  }
}
