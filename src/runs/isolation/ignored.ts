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
import { repoint } from './repoint.ts';

/** An ignored folder within both limits is copied whole. */
const SMALL_FOLDER = { files: 2000, bytes: 64 * 1024 * 1024 };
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

  constructor(origin: string, copy: string) {
    this.#origin = origin;
    this.#copy = copy;
  }

  *provide(source: string): Work<void> {
    if (!statOf(source)?.isDirectory()) return this.#provideFile(source);
    const name = basename(source);
    if (LEFT_OUT.has(name) || statOf(join(source, '.git'))) return;
    const installed = PACKAGES.test(name) || statOf(join(source, 'pyvenv.cfg'));
    if (!installed && statOf(join(source, 'CACHEDIR.TAG'))) return;
    if (!installed && (yield* fits(source, { ...SMALL_FOLDER }))) yield* this.#folder(source, () => true);
    else if (!BUILD_OUTPUT.test(name)) yield* this.#folder(source, (child) => LEADS_BACK.test(child));
  }

  *#folder(source: string, opens: (name: string) => boolean): Work<void> {
    mkdirSync(osPath(this.#inCopy(source)));
    for (const name of ifAvailable(() => listNames(source)) ?? []) {
      const child = join(source, name);
      if (LEFT_OUT.has(name)) continue;
      if (!statOf(child)?.isDirectory()) this.#provideFile(child);
      else if (opens(name) && !(PACKAGES.test(basename(source)) && /^\w/.test(name))) {
        yield* this.#folder(child, opens);
      } else this.#link(child, child);
      yield;
    }
  }

  #provideFile(source: string): void {
    const stats = statOf(source);
    if (stats?.isSymbolicLink()) {
      const target = resolve(dirname(source), readlinkSync(osPath(source)));
      return this.#link(source, isInside(this.#origin, target) ? this.#inCopy(target) : target);
    }
    if (!stats?.isFile()) return;
    const data = readRegularFile(source, MAX_KEPT_BYTES);
    if (!data) return this.#link(source, source);
    createFile(this.#inCopy(source), { type: 'file', mode: stats.mode & 0o777 }, this.#repointed(data));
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
