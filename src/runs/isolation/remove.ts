import { chmodSync, rmdirSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { listNames, osPath } from '../../evidence/snapshots/names.ts';
import type { Work } from '../../evidence/snapshots/objects.ts';
import { statOf } from '../../evidence/snapshots/read.ts';
import { within } from '../../evidence/snapshots/within.ts';

const NAMES_AT_ONCE = 500;

/** Deletes a folder that a worker had. Links are unlinked, even one that takes a folder's place meanwhile. */
export function* removeTree(folder: string): Work<void> {
  const names = within(folder, () => {
    // Some tools, such as Go, make their folders read-only.
    chmodSync('.', 0o700);
    return listNames('.');
  });
  for (let at = 0; names && at < names.length; at += NAMES_AT_ONCE) {
    const subfolders = within(folder, () =>
      names.slice(at, at + NAMES_AT_ONCE).filter((name) => !unlinkHere(name)),
    );
    yield;
    for (const name of subfolders ?? []) yield* removeTree(join(folder, name));
  }
  within(dirname(folder), () => unlinkHere(basename(folder)) || rmdirSync(osPath(basename(folder))));
}

/** Returns false for a folder, which it leaves. */
function unlinkHere(name: string): boolean {
  const stats = statOf(name);
  if (stats?.isDirectory()) return false;
  if (stats) unlinkSync(osPath(name));
  return true;
}
