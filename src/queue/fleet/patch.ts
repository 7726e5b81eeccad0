// Changed files as they travel between machines: whole, so that every byte and every kind of file survives.
import { join } from 'node:path';
import { z } from 'zod';
import type { Objects, Work } from '../../evidence/snapshots/objects.ts';
import { capture, updatesOf, type Update, type Version } from '../../evidence/snapshots/versions.ts';
import { findObstacles, writeAll } from '../../evidence/snapshots/write.ts';
import type { FileChange } from '../../evidence/types.ts';
import { ForemanError } from '../../shared/errors.ts';
import { listFiles } from '../../shared/file-list.ts';

const MAX_PATCH_MIB = 32;
const NOT_IN_A_NAME = process.platform === 'win32' ? /[\0\\:]/ : /\0/;

/** The other machine chose it, so it must be unable to lead out of the folder. */
export const relativePath = z
  .string()
  .refine(
    (path) => path.split('/').every((name) => !['', '.', '..'].includes(name) && !NOT_IN_A_NAME.test(name)),
    'is not a path that this machine can have inside a project',
  );

export const patchSchema = z.array(
  z.strictObject({
    path: relativePath,
    /** `crlf` is the file that is there, with the line ends of a Windows checkout. */
    kind: z.enum(['file', 'symlink', 'deleted', 'crlf']),
    base64: z.string().optional(),
    /** Absent if the bit stays as it is. */
    executable: z.boolean().optional(),
  }),
);

export type Patch = z.output<typeof patchSchema>;

export const isExecutable = (mode: number): boolean => (mode & 0o100) !== 0;
export const withCrlf = (data: Buffer): Buffer =>
  Buffer.from(data.toString('latin1').replaceAll('\n', '\r\n'), 'latin1');

/** Collects a patch, and refuses as soon as it is too large. */
export class PatchBuilder {
  readonly patch: Patch = [];
  readonly #advice: string;
  #bytes = 0;

  constructor(advice: string) {
    this.#advice = advice;
  }

  /** `data` is undefined for a file that was too large to keep. */
  write(
    path: string,
    kind: 'file' | 'symlink',
    data: Buffer | undefined,
    executable: boolean | undefined,
  ): void {
    this.#bytes += data?.length ?? Infinity;
    if (!data || this.#bytes > MAX_PATCH_MIB * 2 ** 20) {
      throw new ForemanError(
        'invalid_input',
        `With ${path}, the changed files are too large to travel (${MAX_PATCH_MIB} MiB in all). ${this.#advice}`,
      );
    }
    this.patch.push({ path, kind, base64: data.toString('base64'), executable });
  }
}

export function* patchOfChanges(objects: Objects, changes: FileChange[], advice: string): Work<Patch> {
  const builder = new PatchBuilder(advice);
  for (const { path, from, to } of changes.flatMap(updatesOf)) {
    const executable = isExecutable(to?.mode ?? 0);
    const keepsBit = from && isExecutable(from.mode) === executable;
    if (to) builder.write(path, to.type, objects.get(to.hash), keepsBit ? undefined : executable);
    else builder.patch.push({ path, kind: 'deleted' });
    yield;
  }
  return builder.patch;
}

function versionOf(
  objects: Objects,
  entry: Patch[number],
  current: Version | undefined,
): Version | undefined {
  const { kind, base64 = '', executable } = entry;
  if (kind === 'deleted') return undefined;
  if (kind === 'crlf')
    return current && { ...current, hash: objects.put(withCrlf(objects.require(current.hash))) };
  const hash = objects.put(Buffer.from(base64, 'base64'));
  if (kind === 'symlink') return { type: kind, hash, mode: 0o777 };
  const mode = current?.type === 'file' ? current.mode : 0o644;
  // As git does, whoever may read the file may run it.
  const changed = executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
  return { type: kind, hash, mode: executable === undefined ? mode : changed };
}

/** Writes all of a patch or none, never through a link and never into `.git`. */
export function* applyPatch(objects: Objects, patch: Patch, folder: string): Work<void> {
  const updates: Update[] = [];
  for (const entry of patch) {
    const from = capture(objects, join(folder, entry.path));
    updates.push({ path: entry.path, from, to: versionOf(objects, entry, from) });
    yield;
  }
  const obstacles = yield* findObstacles(objects, folder, updates);
  if (obstacles.length > 0) {
    throw new ForemanError(
      'refused',
      `The patch would write through a link, over a folder or into .git: ${listFiles(obstacles)}.`,
    );
  }
  yield* writeAll(objects, { owner: `patch ${folder}`, folder, updates });
}
