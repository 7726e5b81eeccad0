import { join } from 'node:path';
import { isBinary } from '../../evidence/snapshots/lines.ts';
import type { Objects, Work } from '../../evidence/snapshots/objects.ts';
import { capture, sameVersion, type Update, type Version } from '../../evidence/snapshots/versions.ts';
import { findObstacles, foldName } from '../../evidence/snapshots/write.ts';
import type { FileChange } from '../../evidence/types.ts';
import { mergeText } from './merge-text.ts';

export interface Conflict {
  path: string;
  why: string;
  /** The file with conflict markers in it, where it is text. */
  marked?: Update;
}

export interface Merge {
  updates: Update[];
  conflicts: Conflict[];
}

/** Works out how to bring changes that were made in `source` into `folder` as it is now. Writes nothing there. */
export function* planMerge(
  objects: Objects,
  changes: FileChange[],
  source: string,
  folder: string,
): Work<Merge> {
  const updates: Update[] = [];
  const conflicts: Conflict[] = [];
  for (const { path, from = path, before, after } of changes) {
    yield;
    if (after && !after.kept) capture(objects, join(source, path));
    const atOrigin = capture(objects, join(folder, from));
    const atTarget = foldName(from) === foldName(path) ? undefined : capture(objects, join(folder, path));
    if (atOrigin && atTarget) {
      conflicts.push({ path, why: `created on one side, and renamed from ${from} on the other` });
      continue;
    }
    // A rename that the folder has made too leaves the file at its new path.
    const ours = atOrigin ?? atTarget;
    const merged = mergeFile(objects, before, ours, after);
    const update = { path, from: from === path ? ours : atTarget, to: merged.version };
    if (merged.why) conflicts.push({ path, why: merged.why, ...(merged.version && { marked: update }) });
    else if (from !== path || !sameVersion(ours, merged.version)) updates.push(update);
    if (from !== path && atOrigin && merged.version) updates.push({ path: from, from: atOrigin });
  }
  const obstacles = yield* findObstacles(objects, folder, updates);
  const stopped = new Set(obstacles.map(({ path }) => path));
  // Half of a rename would lose the file.
  for (const { path, from } of changes) if (from !== undefined && stopped.has(path)) stopped.add(from);
  return {
    updates: updates.filter(({ path }) => !stopped.has(path)),
    conflicts: [...conflicts, ...obstacles],
  };
}

function mergeFile(
  objects: Objects,
  base: Version | undefined,
  ours: Version | undefined,
  theirs: Version | undefined,
): { version?: Version | undefined; why?: string } {
  if (sameVersion(ours, base) || sameVersion(ours, theirs)) return { version: theirs };
  if (!ours || !theirs) return { why: 'deleted on one side and changed on the other' };
  const why = base ? 'changed on both sides' : 'created on both sides';
  if ([base ?? ours, ours, theirs].some(({ type }) => type !== 'file')) return { why };
  const mode = theirs.mode === base?.mode ? ours.mode : theirs.mode;
  if (ours.hash === base?.hash || ours.hash === theirs.hash) return { version: { ...theirs, mode } };
  if (theirs.hash === base?.hash) return { version: { ...ours, mode } };

  const [original, left, right] = [base, ours, theirs].map((version) => {
    const data = version ? objects.get(version.hash) : Buffer.alloc(0);
    return data && !isBinary(data) ? data : undefined;
  });
  if (!original || !left || !right) return { why };
  const { data, clean } = mergeText(original, left, right);
  return { version: { type: 'file', hash: objects.put(data), mode }, ...(!clean && { why }) };
}
