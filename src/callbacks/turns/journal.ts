// An append-only file of JSON lines that several processes write and read, with one older generation beside it.
import {
  appendFileSync,
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from '../../shared/errors.ts';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../../shared/home.ts';

export const ROTATE_AT_BYTES = 8 * 1024 * 1024;
const STALE_LOCK_MS = 10_000;
/** Enough of a file's first line to take in its time and session, by which the file is known after a rename. */
const IDENTITY_BYTES = 100;
const LINE_FEED = 0x0a;

/** A place between two lines. */
export interface Position {
  identity: string;
  offset: number;
}

export interface Entry {
  line: string;
  /** The place after it. */
  next: Position;
}

const older = (path: string) => `${path}.1`;
/** Newest first. */
export const generationsOf = (path: string): string[] => [path, older(path)];
const isFull = (path: string) => (statSync(path, { throwIfNoEntry: false })?.size ?? 0) >= ROTATE_AT_BYTES;

/** Two writers that both renamed would replace the older generation with a nearly empty file. */
function rotate(path: string): void {
  const lock = `${path}.lock`;
  try {
    mkdirSync(lock);
    if (isFull(path)) renameSync(path, older(path));
    rmSync(lock, { recursive: true });
  } catch {
    // Another writer is at it, or on Windows a reader holds the file; a later write will rotate.
    const lockedAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (Date.now() - lockedAt > STALE_LOCK_MS) rmSync(lock, { recursive: true, force: true });
  }
}

export function appendTo(path: string, value: object): void {
  mkdirSync(dirname(path), PRIVATE_FOLDER);
  if (isFull(path)) rotate(path);
  appendFileSync(path, `${JSON.stringify(value)}\n`, PRIVATE_FILE);
}

interface Generation {
  identity: string;
  size: number;
  read(from: number): Buffer;
}

function withGenerations<Result>(path: string, use: (oldestFirst: Generation[]) => Result): Result {
  const files: number[] = [];
  try {
    // The newer is opened first, so a rotation in between shows one file twice and hides none.
    for (const name of generationsOf(path)) {
      try {
        files.unshift(openSync(name, 'r'));
      } catch (error) {
        if (codeOf(error) !== 'ENOENT') throw error;
      }
    }
    const generations = files.map((file) => {
      const { size } = fstatSync(file);
      const read = (from: number, to = size) => {
        const bytes = Buffer.alloc(Math.max(0, to - from));
        return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, from));
      };
      return { identity: read(0, IDENTITY_BYTES).toString().split('\n')[0] ?? '', size, read };
    });
    const distinct = generations.filter(
      ({ identity, size }, index) => size > 0 && identity !== generations[index + 1]?.identity,
    );
    return use(distinct);
  } finally {
    for (const file of files) closeSync(file);
  }
}

/** The place after the last line; undefined while there is none. */
export const endOf = (path: string): Position | undefined =>
  withGenerations(path, (generations) => {
    const newest = generations.at(-1);
    return newest && { identity: newest.identity, offset: newest.size };
  });

/** The whole lines after a place, or all that are kept if there is no such place. */
export const readAfter = (path: string, position?: Position): Entry[] =>
  withGenerations(path, (generations) => {
    const known = generations.findIndex(({ identity }) => identity === position?.identity);
    const entries: Entry[] = [];
    for (const [index, generation] of generations.entries()) {
      if (index < known) continue;
      const base = index === known ? (position?.offset ?? 0) : 0;
      const bytes = generation.read(base);
      for (let start = 0, end; (end = bytes.indexOf(LINE_FEED, start)) >= 0; start = end + 1) {
        const next = { identity: generation.identity, offset: base + end + 1 };
        entries.push({ line: bytes.toString('utf8', start, end), next });
      }
    }
    return entries;
  });
