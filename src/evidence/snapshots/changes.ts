import { posix } from 'node:path';
import type { FileChange, FileState, Span } from '../types.ts';
import { byteLines, countLines, editsBetween, isBinary } from './lines.ts';
import { byPath } from './names.ts';
import type { Objects, Work } from './objects.ts';
import { compareTrees, type Difference, type Entry, isLink, loadSnapshot, sameEntry } from './tree.ts';

/** Renames with edits are sought among all pairs up to this many; past it, only between files of the same name. */
const MAX_RENAME_PAIRS = 2500;
const MAX_RENAME_BYTES = 256 * 1024;
const MIN_SIMILARITY = 0.5;

export function* changesOver(objects: Objects, spans: Span[]): Work<FileChange[]> {
  const net = new Map<string, Difference>();
  for (const { before, after } of spans) {
    yield* compareTrees(
      objects,
      [loadSnapshot(objects, before).tree, loadSnapshot(objects, after).tree],
      (next) => net.set(next.path, { ...(net.get(next.path) ?? next), after: next.after }),
    );
  }
  const differences = [...net.values()].filter(({ before, after }) => !sameEntry(before, after)).sort(byPath);
  const origins = yield* findRenames(objects, differences);
  const moved = new Set(origins.values());
  const changes: FileChange[] = [];
  for (const difference of differences) {
    if (!moved.has(difference)) changes.push(describe(objects, difference, origins.get(difference)));
    yield;
  }
  return changes;
}

export function loadFile(objects: Objects, entry: Entry): { state: FileState; text: Buffer | undefined } {
  const [, mode, hash, size] = entry;
  const data = objects.get(hash);
  const text = data && !isLink(entry) && !isBinary(data) ? data : undefined;
  const type = isLink(entry) ? 'symlink' : 'file';
  const lines = text ? countLines(text) : null;
  return { state: { type, hash, size, mode: mode & 0o7777, lines, kept: data !== undefined }, text };
}

function describe(objects: Objects, difference: Difference, origin: Difference | undefined): FileChange {
  const [before, after] = [(origin ?? difference).before, difference.after].map(
    (entry) => entry && loadFile(objects, entry),
  );
  const change: FileChange = {
    kind: origin ? 'renamed' : !before ? 'created' : after ? 'modified' : 'deleted',
    path: difference.path,
    ...(origin && { from: origin.path }),
    ...(before && { before: before.state }),
    ...(after && { after: after.state }),
    added: null,
    removed: null,
  };
  if (before?.state.lines === null || after?.state.lines === null) return change;
  if (!before?.text || !after?.text) {
    return { ...change, added: after?.state.lines ?? 0, removed: before?.state.lines ?? 0 };
  }
  const edits = editsBetween(byteLines(before.text), byteLines(after.text));
  return {
    ...change,
    added: edits.reduce((sum, { lines }) => sum + lines.length, 0),
    removed: edits.reduce((sum, { start, end }) => sum + end - start, 0),
  };
}

/** Maps each created file that is a deleted one, moved, to that one. */
function* findRenames(objects: Objects, differences: Difference[]): Work<Map<Difference, Difference>> {
  const origins = new Map<Difference, Difference>();
  // Empty files are all alike, so they say nothing about where they came from.
  const deleted = new Set(differences.filter(({ before, after }) => !after && before?.[3]));
  const created = new Set(differences.filter(({ before, after }) => !before && after?.[3]));
  const pair = (target: Difference, origin: Difference) => {
    origins.set(target, origin);
    created.delete(target);
    deleted.delete(origin);
  };
  const nameOf = ({ path }: Difference) => posix.basename(path);
  const contentOf = ({ before, after }: Difference) => {
    const entry = before ?? after;
    return entry && `${isLink(entry)} ${entry[2]}`;
  };

  for (const keyOf of [(file: Difference) => `${contentOf(file)} ${nameOf(file)}`, contentOf]) {
    const candidates = Map.groupBy([...deleted].reverse(), keyOf);
    for (const target of created) {
      const origin = candidates.get(keyOf(target))?.pop();
      if (origin) pair(target, origin);
    }
    yield;
  }

  for (const keyOf of [nameOf, () => '']) {
    const candidates = Map.groupBy(deleted, keyOf);
    for (const [key, targets] of Map.groupBy(created, keyOf)) {
      const sources = candidates.get(key) ?? [];
      if (sources.length === 0 || sources.length * targets.length > MAX_RENAME_PAIRS) continue;
      for (const { target, origin } of yield* similarPairs(objects, sources, targets)) {
        if (created.has(target) && deleted.has(origin)) pair(target, origin);
      }
    }
  }
  return origins;
}

/** Pairs that share enough of their distinct lines, the most alike first. */
function* similarPairs(
  objects: Objects,
  sources: Difference[],
  targets: Difference[],
): Work<{ origin: Difference; target: Difference }[]> {
  const linesOf = (entry: Entry | undefined) => {
    const text = entry && entry[3] <= MAX_RENAME_BYTES ? loadFile(objects, entry).text : undefined;
    return new Set(text ? byteLines(text).filter((line) => line.trim() !== '') : []);
  };
  // Only the shorter list is held in memory.
  const [held, streamed] = sources.length < targets.length ? [sources, targets] : [targets, sources];
  const loaded = held.map((file) => ({ file, lines: linesOf(file.before ?? file.after) }));
  const pairs = [];
  for (const file of streamed) {
    const lines = linesOf(file.before ?? file.after);
    for (const other of loaded) {
      const score = lines.intersection(other.lines).size / Math.max(lines.size, other.lines.size, 1);
      const [origin, target] = file.before ? [file, other.file] : [other.file, file];
      if (score >= MIN_SIMILARITY) pairs.push({ origin, target, score });
      yield;
    }
  }
  return pairs.sort((a, b) => b.score - a.score);
}
