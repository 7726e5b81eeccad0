import { renameSync, rmdirSync, rmSync, unlinkSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { ForemanError, messageOf } from '../../shared/errors.ts';
import { listNames, osPath } from './names.ts';
import { COMMIT, type Objects, type Work } from './objects.ts';
import { statOf } from './read.ts';
import { capture, captureHere, createFile, reversed, sameVersion, type Update } from './versions.ts';
import { within } from './within.ts';

/** Why a path cannot be updated. */
export interface Obstacle {
  path: string;
  why: string;
}

/** `.git` as any file system may read a name. */
const GIT_DIRECTORY = /(^|[/\\])(\.git[. ]*|git~1)([/\\:]|$)/i;
const TEMPORARY_NAME = '.dsh-foreman.tmp';

/** Where names differ only like this, macOS and Windows have one file. */
export const foldName = (path: string): string => path.normalize().toLowerCase();

/** The updates that cannot be made as the folder stands. One whose result is already there is no obstacle. */
export function* findObstacles(objects: Objects, folder: string, updates: Update[]): Work<Obstacle[]> {
  const leaving = new Set(updates.flatMap(({ path, to }) => (to ? [] : [foldName(path)])));
  const obstacles: Obstacle[] = [];
  const isKept = (hash: string) =>
    objects.sql('SELECT 1 FROM objects WHERE hash = ?').get(hash) !== undefined;
  const stays = (path: string) => !leaving.has(foldName(path));
  const kindAt = (path: string) => within(dirname(join(folder, path)), () => statOf(posix.basename(path)));
  const holdsMore = (path: string): boolean =>
    kindAt(path)?.isDirectory()
      ? listNames(join(folder, path)).some((name) => holdsMore(`${path}/${name}`))
      : stays(path);
  const isBlocked = (path: string) =>
    (kindAt(path)?.isDirectory() && holdsMore(path)) ||
    ancestorsOf(path).some((ancestor) => kindAt(ancestor)?.isDirectory() === false && stays(ancestor));

  for (const { path, from, to } of updates) {
    yield;
    const current = to && !stays(path) ? from : capture(objects, join(folder, path));
    if (sameVersion(current, to)) continue;
    if (!sameVersion(current, from)) obstacles.push({ path, why: 'changed since' });
    else if (GIT_DIRECTORY.test(path.replaceAll(/\p{Cf}/gu, '')) || (to && !current && isBlocked(path))) {
      obstacles.push({ path, why: 'a link, a file, a folder or .git is in the way' });
    } else if ([from, to].some((version) => version && !isKept(version.hash))) {
      obstacles.push({
        path,
        why: 'its contents were too large to keep, or are gone after their retention time',
      });
    }
  }
  return obstacles;
}

export interface Write {
  /** Names the write, for `lastWrite`. */
  owner: string;
  /** A real path. */
  folder: string;
  updates: Update[];
  /** Folders that become empty are removed, unless they were made before this time. */
  keepFoldersFrom?: number;
}

/**
 * Makes every update or none, and never through a link. Returns those that were not made already.
 * The record that it leaves lets a crash be rolled back.
 */
export function* writeAll(
  objects: Objects,
  { owner, folder, updates, keepFoldersFrom = 0 }: Write,
): Work<Update[]> {
  const { lastInsertRowid } = objects
    .sql('INSERT INTO writes VALUES (?, ?, ?, ?, 0)')
    .run(owner, folder, JSON.stringify(updates), Date.now());
  yield COMMIT;
  const done: Update[] = [];
  for (const update of removalsFirst(updates)) {
    try {
      if (writeOne(objects, folder, update, keepFoldersFrom)) done.push(update);
    } catch (error) {
      const stuck = yield* rollBack(objects, folder, done);
      objects.sql('DELETE FROM writes WHERE rowid = ?').run(lastInsertRowid);
      yield COMMIT;
      const outcome =
        stuck.length > 0 ? `These could not be put back: ${stuck.join(', ')}` : 'Nothing was changed';
      throw new ForemanError('conflict', `Could not write ${update.path}: ${messageOf(error)}. ${outcome}.`);
    }
    yield;
  }
  objects
    .sql('UPDATE writes SET finished = 1, updates = ? WHERE rowid = ?')
    .run(JSON.stringify(done), lastInsertRowid);
  return done;
}

/** What the owner's latest write changed, for as long as contents are kept. */
export function lastWrite(objects: Objects, owner: string): Update[] | undefined {
  // Repeating a write changes nothing, and must not hide the one that did.
  const row = objects
    .sql("SELECT updates FROM writes WHERE owner = ? AND finished ORDER BY updates = '[]', rowid DESC")
    .get(owner);
  return row && (JSON.parse(String(row.updates)) as Update[]);
}

/** Takes back the writes that a crash cut short. Call it before any other begins. */
export function* rollBackUnfinished(objects: Objects): Work<void> {
  for (const { folder, updates } of objects
    .sql('SELECT folder, updates FROM writes WHERE NOT finished')
    .all()) {
    yield* rollBack(objects, String(folder), JSON.parse(String(updates)) as Update[]);
  }
  objects.sql('DELETE FROM writes WHERE NOT finished').run();
}

/** Returns the paths that it had to leave. */
function* rollBack(objects: Objects, folder: string, updates: Update[]): Work<string[]> {
  const stuck: string[] = [];
  for (const update of removalsFirst(updates.map(reversed))) {
    try {
      within(dirname(join(folder, update.path)), () => rmSync(TEMPORARY_NAME, { force: true }));
      writeOne(objects, folder, update, 0);
    } catch {
      stuck.push(update.path);
    }
    yield;
  }
  return stuck;
}

const removalsFirst = (updates: Update[]): Update[] =>
  updates.toSorted((a, b) => Number(a.to !== undefined) - Number(b.to !== undefined));

function ancestorsOf(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === '.' ? [] : [parent, ...ancestorsOf(parent)];
}

/** Returns whether there was anything to do. */
function writeOne(
  objects: Objects,
  folder: string,
  { path, from, to }: Update,
  keepFoldersFrom: number,
): boolean {
  const name = basename(path);
  const replace = () => {
    const current = captureHere(objects, name);
    if (sameVersion(current, to)) return false;
    if (!sameVersion(current, from)) throw new Error('something else has just changed it');
    if (!to) unlinkSync(osPath(name));
    else {
      if (statOf(name)?.isDirectory()) rmdirSync(osPath(name));
      // Renaming replaces the name itself, where writing would go through a symbolic or hard link.
      try {
        createFile(TEMPORARY_NAME, to, objects.require(to.hash));
        renameSync(TEMPORARY_NAME, osPath(name));
      } finally {
        rmSync(TEMPORARY_NAME, { force: true });
      }
    }
    return true;
  };
  const written = within(dirname(join(folder, path)), replace, { create: to !== undefined });
  if (to && written === undefined) throw new Error('a link or a file stands where its folder should be');
  if (!to && written)
    ancestorsOf(path).every((ancestor) => removeIfEmpty(join(folder, ancestor), keepFoldersFrom));
  return written ?? false;
}

function removeIfEmpty(path: string, keepFrom: number): boolean | undefined {
  const name = basename(path);
  return within(dirname(path), () => {
    if ((statOf(name)?.birthtimeMs ?? 0) < keepFrom) return false;
    try {
      rmdirSync(osPath(name));
      return true;
    } catch {
      // It holds something else, or is in use.
      return false;
    }
  });
}
