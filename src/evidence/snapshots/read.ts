import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, type Stats } from 'node:fs';
import { codeOf } from '../../shared/errors.ts';
import { osPath } from './names.ts';
import { HASH_LENGTH, type Work } from './objects.ts';

const UNAVAILABLE = new Set([
  'ENOENT',
  'ENOTDIR',
  'EISDIR',
  'EACCES',
  'EPERM',
  'EBUSY',
  'ELOOP',
  'ENXIO',
  'EINVAL',
  'ENAMETOOLONG',
]);
const CHUNK_BYTES = 1024 * 1024;
const MISSING_IS_FINE = { throwIfNoEntry: false };

/** Undefined if the file has vanished, changed its kind or is closed to us. Any other failure is ours, and is thrown. */
export function ifAvailable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (UNAVAILABLE.has(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

export const statOf = (path: string): Stats | undefined =>
  ifAvailable(() => lstatSync(osPath(path), MISSING_IS_FINE));

/** Never follows a link and never waits on a pipe, even one that has just taken the file's place. */
function withFile<T>(path: string, use: (fd: number, stats: Stats) => T): T | undefined {
  return ifAvailable(() => {
    const fd = openSync(osPath(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = fstatSync(fd);
      return stats.isFile() ? use(fd, stats) : undefined;
    } finally {
      closeSync(fd);
    }
  });
}

function readAt(fd: number, position: number, buffer: Buffer): Buffer {
  let filled = 0;
  while (filled < buffer.length) {
    const count = readSync(fd, buffer, filled, buffer.length - filled, position + filled);
    if (count === 0) break;
    filled += count;
  }
  return buffer.subarray(0, filled);
}

/** Undefined unless it is a readable regular file of at most `limit` bytes. */
export const readRegularFile = (path: string, limit: number): Buffer | undefined =>
  withFile(path, (fd, { size }) => (size > limit ? undefined : readAt(fd, 0, Buffer.allocUnsafe(size))));

/** Opens the file anew for each chunk, so that abandoned work holds no descriptor. */
export function* hashLargeFile(path: string, size: number): Work<string | undefined> {
  const hash = createHash('sha256');
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let position = 0; position < size; position += CHUNK_BYTES) {
    const chunk = withFile(path, (fd) => readAt(fd, position, buffer));
    if (!chunk) return undefined;
    hash.update(chunk);
    yield;
  }
  return hash.digest('hex').slice(0, HASH_LENGTH);
}

/**
 * Whether any later write must show in the file's times. Clocks tick coarsely, in whole seconds on some
 * file systems, so a file written just now can be written again without a trace.
 */
export function isSettled({ ctimeMs, mtimeMs }: Stats, now: number): boolean {
  const tickMs = ctimeMs % 1000 === 0 || mtimeMs % 1000 === 0 ? 2100 : 50;
  return Math.abs(now - ctimeMs) > tickMs && Math.abs(now - mtimeMs) > tickMs;
}

export const identityOf = (stats: Stats): string =>
  `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
