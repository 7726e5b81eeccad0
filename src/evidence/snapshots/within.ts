import { closeSync, constants, lstatSync, mkdirSync, openSync, statSync } from 'node:fs';
import { parse, sep } from 'node:path';
import { osPath } from './names.ts';

/**
 * Runs synchronous work with `folder` as the working directory, where it uses bare names. Returns undefined
 * if any step of the way is missing, a link or not a folder.
 *
 * Node has no `openat`, and a path that was checked can be swapped for a link before it is used, by a job that the
 * worker left running. The working directory is the one handle on a folder that every system lets us hold.
 */
export function within<T>(folder: string, work: () => T, { create = false } = {}): T | undefined {
  const original = process.cwd();
  const { root } = parse(folder);
  try {
    process.chdir(root);
    for (const name of folder.slice(root.length).split(sep))
      if (name && !enter(name, create)) return undefined;
    return work();
  } finally {
    process.chdir(original);
  }
}

function enter(name: string, create: boolean): boolean {
  const look = () => lstatSync(osPath(name), { bigint: true, throwIfNoEntry: false });
  if (create && !look()) mkdirSync(osPath(name));
  const expected = look();
  if (!expected?.isDirectory()) return false;
  if (name.isWellFormed()) process.chdir(name);
  else {
    // `chdir` takes only text. Names that are not text occur only on Linux.
    const fd = openSync(osPath(name), constants.O_DIRECTORY);
    try {
      process.chdir(`/proc/self/fd/${fd}`);
    } finally {
      closeSync(fd);
    }
  }
  const entered = statSync('.', { bigint: true });
  return entered.ino === expected.ino && entered.dev === expected.dev;
}
