import { mkdirSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { MAX_KEPT_BYTES } from '../../evidence/snapshots/limits.ts';
import { isBinary } from '../../evidence/snapshots/lines.ts';
import { listNames, osPath } from '../../evidence/snapshots/names.ts';
import type { Work } from '../../evidence/snapshots/objects.ts';
import { ifAvailable, readRegularFile, statOf } from '../../evidence/snapshots/read.ts';
import { CACHE_FOLDERS } from '../../evidence/snapshots/rules.ts';
import { createFile } from '../../evidence/snapshots/versions.ts';
import { isInside } from '../../shared/paths.ts';
import { canBorrowFrom, cloneFile } from './borrow.ts';
import { repoint } from './repoint.ts';

/** An ignored folder within both limits is copied whole. */
const SMALL_FOLDER = { files: 2000, bytes: 64 * 1024 * 1024 };
const LAUNCHER_BYTES = 1024 * 1024;
/** Tools write to these and can do without them. */
const LEFT_OUT = new Set([...CACHE_FOLDERS, '.vite', '.vite-temp', '.vitest', '.git']);
/** Checks rebuild these, which a link would forbid; so they are left out when too large to copy. */
const BUILD_OUTPUT = /^(build|dist|out|target|obj|bin|coverage|\.next|\.nuxt)$/;
const PACKAGES = /^(node_modules|site-packages)$/;
/** Inside installed dependencies, the folders that hold launchers or links that can lead back to the project's own code. */
const LEADS_BACK = /^(@.+|\.bin|bin|Scripts|[Ll]ib(64)?|(python|pypy)\d.*|site-packages|composer)$/;

/**
 * Gives a copy the ignored things that its checks need. Small things are copied. A large folder is made anew with
 * a link to each folder in it: the sandbox stops writes through those links, and tools can still add to the folder.
 * Whatever points into the project is made to point into the copy, or checks would test the original's code.
 */
export class IgnoredFiles {
  readonly #origin: string;
  readonly #copy: string;
  readonly #mayLink: boolean;

  constructor(origin: string, copy: string) {
    this.#origin = origin;
    this.#copy = copy;
    this.#mayLink = canBorrowFrom(origin);
  }

  *provide(source: string): Work<void> {
    if (!statOf(source)?.isDirectory()) return this.#provideFile(source, MAX_KEPT_BYTES);
    const name = basename(source);
    const installed = PACKAGES.test(name) || statOf(join(source, 'pyvenv.cfg'));
    if (LEFT_OUT.has(name) || (!installed && statOf(join(source, 'CACHEDIR.TAG')))) return;
    const isSmall = !installed && (yield* fits(source, { ...SMALL_FOLDER }));
    if (!isSmall && BUILD_OUTPUT.test(name)) return;
    yield* this.#folder(source, isSmall || !this.#mayLink);
  }

  *#folder(source: string, whole: boolean): Work<void> {
    mkdirSync(osPath(this.#inCopy(source)));
    const names = ifAvailable(() => listNames(source)) ?? [];
    const holdsPackages = PACKAGES.test(basename(source));
    // The loose files of a large folder are launchers and settings, unless they are many, as in a data set.
    const largestCopied = whole
      ? MAX_KEPT_BYTES
      : holdsPackages || names.length <= SMALL_FOLDER.files
        ? LAUNCHER_BYTES
        : 0;
    for (const name of names) {
      const child = join(source, name);
      const isPackage = holdsPackages && /^\w/.test(name);
      if (LEFT_OUT.has(name)) continue;
      if (!statOf(child)?.isDirectory()) this.#provideFile(child, largestCopied);
      else if (whole || (LEADS_BACK.test(name) && !isPackage)) yield* this.#folder(child, whole);
      else this.#link(child, child);
      yield;
    }
  }

  #provideFile(source: string, largestCopied: number): void {
    const stats = statOf(source);
    if (stats?.isSymbolicLink()) {
      const target = resolve(dirname(source), readlinkSync(osPath(source)));
      return this.#link(source, isInside(this.#origin, target) ? this.#inCopy(target) : target);
    }
    if (!stats?.isFile()) return;
    const data = readRegularFile(source, largestCopied);
    if (data)
      createFile(this.#inCopy(source), { type: 'file', mode: stats.mode & 0o777 }, this.#repointed(data));
    else if (this.#mayLink) this.#link(source, source);
    else cloneFile(source, this.#inCopy(source));
  }

  /** Python's editable installs, launchers and build caches hold the project's absolute path. */
  #repointed(data: Buffer): Buffer {
    if (isBinary(data)) return data;
    const bytes = (path: string) => Buffer.from(path).toString('latin1');
    return Buffer.from(repoint(data.toString('latin1'), bytes(this.#origin), bytes(this.#copy)), 'latin1');
  }

  #link(source: string, target: string): void {
    // On Windows a junction, which only a folder can have, needs no privilege.
    const isFolder = sep === '\\' && ifAvailable(() => statSync(source))?.isDirectory();
    ifAvailable(() =>
      symlinkSync(osPath(target), osPath(this.#inCopy(source)), isFolder ? 'junction' : 'file'),
    );
  }

  #inCopy(path: string): string {
    return join(this.#copy, relative(this.#origin, path));
  }
}

function* fits(folder: string, room: typeof SMALL_FOLDER): Work<boolean> {
  for (const name of ifAvailable(() => listNames(folder)) ?? []) {
    const stats = statOf(join(folder, name));
    room.files -= 1;
    room.bytes -= stats?.size ?? 0;
    if (room.files < 0 || room.bytes < 0) return false;
    if (stats?.isDirectory() && !(yield* fits(join(folder, name), room))) return false;
  }
  yield;
  return true;
}
