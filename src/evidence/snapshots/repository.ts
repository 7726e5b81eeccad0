import { dirname, join, resolve } from 'node:path';
import { MAX_HASHED_BYTES, MAX_KEPT_BYTES } from './limits.ts';
import { listNames } from './names.ts';
import type { Work } from './objects.ts';
import { ifAvailable, readRegularFile, statOf } from './read.ts';

/** Git's own files, which we only ever read, and without git: its configuration can name programs to run. */
export interface Repository {
  /** The working tree's top folder. */
  root: string;
  /** Holds HEAD and the index. */
  gitDir: string;
  /** Holds objects and refs. Differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

export const readSmallText = (path: string): string =>
  new TextDecoder().decode(readRegularFile(path, MAX_KEPT_BYTES));

export function repositoryAt(root: string): Repository | undefined {
  let gitDir = join(root, '.git');
  const stats = statOf(gitDir);
  if (!stats) return undefined;
  if (stats.isFile()) {
    const target = /^gitdir: (.+)/.exec(readSmallText(gitDir))?.[1];
    if (!target || target.includes('\0')) return undefined;
    gitDir = resolve(root, target);
  }
  const common = readSmallText(join(gitDir, 'commondir')).trim();
  return common.includes('\0') ? undefined : { root, gitDir, commonDir: resolve(gitDir, common) };
}

export function repositoryAround(folder: string): Repository | undefined {
  return repositoryAt(folder) ?? (dirname(folder) === folder ? undefined : repositoryAround(dirname(folder)));
}

const usesSha256 = ({ commonDir }: Repository): boolean =>
  /^\s*objectformat\s*=\s*sha256/im.test(readSmallText(join(commonDir, 'config')));

/** A split index keeps most of its entries in a shared file. */
export function indexFiles({ gitDir }: Repository): string[] {
  const names = ifAvailable(() => listNames(gitDir)) ?? [];
  return names.filter((name) => name === 'index' || name.startsWith('sharedindex.'));
}

/** The paths that git tracks, one byte a character, sorted. */
export function* trackedPaths(repository: Repository): Work<string[]> {
  const paths: string[] = [];
  const idBytes = usesSha256(repository) ? 32 : 20;
  for (const name of indexFiles(repository)) {
    const index = readRegularFile(join(repository.gitDir, name), MAX_HASHED_BYTES);
    if (!index) continue;
    for (const path of indexEntries(index, idBytes)) if (paths.push(path) % 1024 === 0) yield;
  }
  return paths.sort();
}

/** Reads versions 2 to 4 of gitformat-index(5), and stops at the first damaged entry. */
function* indexEntries(index: Buffer, idBytes: number): Generator<string> {
  const STAT_BYTES = 40;
  const EXTENDED_FLAG = 0x4000;
  const MAX_PATH_BYTES = 4096;
  if (index.length < 12 || index.toString('latin1', 0, 4) !== 'DIRC') return;
  const compressed = index.readUInt32BE(4) === 4;
  let start = 12;
  let path = '';
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    let at = start + STAT_BYTES + idBytes;
    if (at + 2 > index.length) return;
    at += index.readUInt16BE(at) & EXTENDED_FLAG ? 4 : 2;
    let shared = '';
    if (compressed) {
      let dropped = -1;
      let byte: number;
      do {
        byte = index[at++] ?? 0;
        dropped = (dropped + 1) * 128 + (byte & 0x7f);
      } while (byte & 0x80);
      shared = path.slice(0, path.length - dropped);
    }
    const end = index.indexOf(0, at);
    if (end < 0 || shared.length + end - at > MAX_PATH_BYTES) return;
    path = shared + index.toString('latin1', at, end);
    yield path;
    start = compressed ? end + 1 : start + ((end - start + 8) & ~7);
  }
}
