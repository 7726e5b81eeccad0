import { mkdirSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { decodeName, listNames, osPath, pathBytes } from '../../evidence/snapshots/names.ts';
import type { Objects, Work } from '../../evidence/snapshots/objects.ts';
import { ifAvailable, statOf } from '../../evidence/snapshots/read.ts';
import { repositoryAt } from '../../evidence/snapshots/repository.ts';
import { type RuleBook, Rules } from '../../evidence/snapshots/rules.ts';
import { isLink, loadFiles, loadSnapshot, loadTree } from '../../evidence/snapshots/tree.ts';
import { createFile } from '../../evidence/snapshots/versions.ts';
import type { SnapshotId } from '../../evidence/types.ts';
import { isInside } from '../../shared/paths.ts';
import { cloneFile } from './borrow.ts';
import { createGitDirectory } from './git-directory.ts';
import { IgnoredFiles } from './ignored.ts';

/** A link that names the project by its full path would have the original tested, and one that climbs out would dangle. */
function targetInCopy(origin: string, path: string, written: Buffer): Buffer {
  const text = decodeName(written);
  const folder = dirname(origin + path);
  const target = resolve(folder, text);
  if (!isInside(origin, target)) return isAbsolute(text) ? written : pathBytes(target);
  return isAbsolute(text) ? pathBytes(relative(folder, target) || '.') : written;
}

/** Fills a new folder with a snapshot of `origin`, the ignored things there, and git directories of its own. */
export function* materialize(
  objects: Objects,
  snapshot: SnapshotId,
  origin: string,
  copy: string,
): Work<void> {
  const { tree, rules } = loadSnapshot(objects, snapshot);
  const layers = new Map(objects.json<RuleBook>(rules));
  const ignored = new IgnoredFiles(origin, copy);
  // Most files have none of these bits, and so need no chmod.
  const maskedBits = process.umask() | 0o7000;

  function* makeFolders(hash: string | undefined, folder: string, outer?: Rules): Work<void> {
    const [source, target] = [join(origin, folder), join(copy, folder)];
    const layer = layers.get(folder);
    const inForce = layer || !outer ? new Rules(objects, folder, layer ?? { patterns: [] }, outer) : outer;
    const { files, folders } = loadTree(objects, hash);
    const recorded = new Set([...loadFiles(objects, files), ...folders].map(([name]) => name));
    mkdirSync(osPath(target), { recursive: true });
    for (const name of ifAvailable(() => listNames(source)) ?? []) {
      if (recorded.has(name)) continue;
      const path = join(source, name);
      if (name === '.git') {
        const repository = repositoryAt(source);
        if (repository) yield* createGitDirectory(repository, join(target, name));
        continue;
      }
      const isFolder = statOf(path)?.isDirectory();
      const relativePath = folder + name + (isFolder ? '/' : '');
      const isSkipped =
        inForce.matcher()(relativePath) || (isFolder && inForce.isToolFolder(relativePath, path));
      // Anything else is a folder with only ignored things in it, or a file that is newer than the snapshot.
      if (isSkipped) yield* ignored.provide(path);
      else if (isFolder) yield* makeFolders(undefined, relativePath, inForce);
      yield;
    }
    for (const [name, subtree] of folders) yield* makeFolders(subtree, `${folder}${name}/`, inForce);
    yield;
  }

  function* writeFiles(hash: string, folder: string): Work<void> {
    const { files, folders } = loadTree(objects, hash);
    for (const entry of loadFiles(objects, files)) {
      const [name, mode, contents] = entry;
      const data = objects.get(contents);
      const path = folder + name;
      if (!data) cloneFile(origin + path, copy + path);
      else if (!isLink(entry))
        createFile(copy + path, { type: 'file', mode: mode & 0o7777 }, data, maskedBits);
      else createFile(copy + path, { type: 'symlink', mode }, targetInCopy(origin, path, data));
      yield;
    }
    for (const [name, subtree] of folders) yield* writeFiles(subtree, folder + name + sep);
  }

  // Sources come last, so that to `make` and its kind no build output looks newer than they are.
  yield* makeFolders(tree, '');
  yield* writeFiles(tree, sep);
}
