import { closeSync, fchmodSync, openSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { FileChange, FileState } from '../types.ts';
import { MAX_HASHED_BYTES } from './limits.ts';
import { osPath } from './names.ts';
import { hashOf, type Objects } from './objects.ts';
import { identityOf, readRegularFile, statOf } from './read.ts';
import { within } from './within.ts';

/** What is at a path. Undefined stands for no file. */
export type Version = Pick<FileState, 'type' | 'hash' | 'mode'>;

export interface Update {
  path: string;
  from?: Version | undefined;
  to?: Version | undefined;
}

export const sameVersion = (a: Version | undefined, b: Version | undefined): boolean =>
  a?.type === b?.type && a?.hash === b?.hash && a?.mode === b?.mode;

export const reversed = ({ path, from, to }: Update): Update => ({ path, from: to, to: from });

export const updatesOf = ({ path, from, before, after }: FileChange): Update[] =>
  from === undefined
    ? [{ path, from: before, to: after }]
    : [
        { path: from, from: before },
        { path, to: after },
      ];

/** Reads a name in the working directory, and keeps its contents so that it can be put back. */
export function captureHere(objects: Objects, name: string): Version | undefined {
  const stats = statOf(name);
  if (!stats || stats.isDirectory()) return undefined;
  if (stats.isSymbolicLink()) {
    return { type: 'symlink', hash: objects.put(readlinkSync(osPath(name), 'buffer')), mode: 0o777 };
  }
  const data = readRegularFile(name, MAX_HASHED_BYTES);
  return {
    type: 'file',
    hash: data ? objects.put(data) : hashOf(identityOf(stats)),
    mode: stats.mode & 0o7777,
  };
}

/** What lies behind a link is not at the path. */
export const capture = (objects: Objects, path: string): Version | undefined =>
  within(dirname(path), () => captureHere(objects, basename(path)));

/** Fails if anything, even a link, is at the path. `maskedBits` are those that creating a file there may not set. */
export function createFile(
  path: string,
  { type, mode }: Omit<Version, 'hash'>,
  data: Buffer,
  maskedBits = 0o7777,
): void {
  if (type === 'symlink') return symlinkSync(data, osPath(path));
  const fd = openSync(osPath(path), 'wx', mode);
  try {
    writeFileSync(fd, data);
    if (mode & maskedBits) fchmodSync(fd, mode);
  } finally {
    closeSync(fd);
  }
}
