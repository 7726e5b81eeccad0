import { constants } from 'node:fs';
import type { SnapshotId } from '../types.ts';
import { contentsGone, hashOf, type Objects, type Work } from './objects.ts';

/** A snapshot's id is the hash of this record. */
export interface Snapshot {
  tree: string;
  /** The object that holds its RuleBook. */
  rules: string;
}

/** One folder. Its files are a separate object, so that a change further down does not store them again. */
export interface Tree {
  files: string;
  folders: [name: string, tree: string][];
}

/** `mode` is the whole of stat's, type included. */
export type Entry = [name: string, mode: number, hash: string, size: number];

export interface Difference {
  path: string;
  before: Entry | undefined;
  after: Entry | undefined;
}

export const NO_FILES = hashOf('[]');
const EMPTY: Tree = { files: NO_FILES, folders: [] };

export const isLink = ([, mode]: Entry): boolean => (mode & constants.S_IFMT) === constants.S_IFLNK;

export const sameEntry = (a: Entry | undefined, b: Entry | undefined): boolean =>
  a?.[1] === b?.[1] && a?.[2] === b?.[2];

export function loadSnapshot(objects: Objects, id: SnapshotId): Snapshot {
  if (!objects.sql('SELECT 1 FROM snapshots WHERE id = ?').get(id)) throw contentsGone();
  return objects.json<Snapshot>(id);
}

export const loadFiles = (objects: Objects, files: string): Entry[] =>
  files === NO_FILES ? [] : objects.json<Entry[]>(files);

export const loadTree = (objects: Objects, tree: string | undefined): Tree =>
  tree === undefined ? EMPTY : objects.json<Tree>(tree);

/** Reports each file that differs between two trees, and never opens a folder that is the same in both. */
export function* compareTrees(
  objects: Objects,
  trees: [before: string | undefined, after: string | undefined],
  report: (difference: Difference) => void,
  folder = '',
): Work<void> {
  if (trees[0] === trees[1]) return;
  const before = loadTree(objects, trees[0]);
  const after = loadTree(objects, trees[1]);
  if (before.files !== after.files) {
    const left = new Map(loadFiles(objects, before.files).map((entry) => [entry[0], entry]));
    for (const entry of loadFiles(objects, after.files)) {
      const earlier = left.get(entry[0]);
      left.delete(entry[0]);
      if (!sameEntry(earlier, entry)) report({ path: folder + entry[0], before: earlier, after: entry });
    }
    for (const [name, entry] of left) report({ path: folder + name, before: entry, after: undefined });
  }
  yield;
  const earlier = new Map(before.folders);
  const later = new Map(after.folders);
  for (const name of new Set([...earlier.keys(), ...later.keys()])) {
    yield* compareTrees(objects, [earlier.get(name), later.get(name)], report, `${folder}${name}/`);
  }
}

/** Looks files up by path. It remembers the last folder, since callers tend to go through paths in order. */
export function entryFinder(objects: Objects, root: string): (path: string) => Entry | undefined {
  let last: { folder: string; files: Map<string, Entry> } | undefined;
  return (path) => {
    const folder = path.slice(0, path.lastIndexOf('/') + 1);
    if (last?.folder !== folder) {
      let tree = loadTree(objects, root);
      for (const step of folder.split('/').slice(0, -1)) {
        tree = loadTree(objects, tree.folders.find(([name]) => name === step)?.[1]);
      }
      last = { folder, files: new Map(loadFiles(objects, tree.files).map((entry) => [entry[0], entry])) };
    }
    return last.files.get(path.slice(folder.length));
  };
}
