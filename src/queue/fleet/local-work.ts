// Describes a project as a commit that a worker can fetch, plus a patch of everything that it cannot.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { MAX_HASHED_BYTES } from '../../evidence/snapshots/limits.ts';
import { decodeName } from '../../evidence/snapshots/names.ts';
import type { Objects, Work } from '../../evidence/snapshots/objects.ts';
import { readRegularFile } from '../../evidence/snapshots/read.ts';
import { repositoryAround } from '../../evidence/snapshots/repository.ts';
import { compareTrees, isLink, loadSnapshot, type Entry } from '../../evidence/snapshots/tree.ts';
import type { Copy } from '../../runs/isolation/copy.ts';
import { ForemanError } from '../../shared/errors.ts';
import type { Environment } from '../../shared/home.ts';
import { ask, gitIn, remoteOf, repositoryName, type Git } from './git.ts';
import { isExecutable, PatchBuilder, withCrlf, type Patch } from './patch.ts';

const GIT_LINK_MODE = 0o120000;

interface Committed {
  mode: number;
  id: string;
}

/** The repository's name, and the newest ancestor of HEAD that has been pushed. */
export async function findBase(project: string, env: Environment) {
  const root = repositoryAround(project)?.root;
  const git = root === undefined ? undefined : gitIn(root, env);
  const head = git && (await ask(git, 'rev-parse', '--verify', 'HEAD^{commit}'));
  if (!root || !git || !head) {
    throw new ForemanError(
      'invalid_input',
      `${project} is not in a git repository with a commit, so no worker could fetch it. Commit it, or leave out queue.`,
    );
  }
  const remote = await remoteOf(git, root);
  const unpushed =
    remote &&
    (await ask(git, 'rev-list', '--topo-order', '--boundary', head, '--not', `--remotes=${remote.name}`));
  return {
    root,
    repository: repositoryName(remote?.source ?? root),
    commit: /^-(\w+)/m.exec(unpushed ?? '')?.[1] ?? head,
  };
}

export async function committedFiles(git: Git, commit: string): Promise<Map<string, Committed>> {
  const listing = (await git('ls-tree', '-r', '-z', '--full-tree', commit)).toString('latin1');
  const files = new Map<string, Committed>();
  for (const [, mode = '', id = '', path = ''] of listing.matchAll(
    /(\d+) blob (\w+)\t([^\0]+)\0|[^\0]+\0/g,
  )) {
    const name = path.split('/');
    if (id)
      files.set(name.map((step) => decodeName(Buffer.from(step, 'latin1'))).join('/'), {
        mode: parseInt(mode, 8),
        id,
      });
  }
  return files;
}

const isBlob = (data: Buffer, { id }: Committed) =>
  createHash(id.length === 40 ? 'sha1' : 'sha256')
    .update(`blob ${data.length}\0`)
    .update(data)
    .digest('hex') === id;

/** On Windows git writes every text file with CRLF, which would otherwise make the whole project travel. */
function isCrlfOf(data: Buffer, committed: Committed): boolean {
  const plain = Buffer.from(data.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
  return isBlob(plain, committed) && withCrlf(plain).equals(data);
}

/** Compares by git's own hashes, and not with `git diff`, which runs the filters that the repository names. */
export function* patchSince(objects: Objects, committed: Map<string, Committed>, copy: Copy): Work<Patch> {
  const present = new Map<string, Entry>();
  const { tree } = loadSnapshot(objects, copy.source);
  yield* compareTrees(objects, [undefined, tree], ({ path, after }) => after && present.set(path, after));

  const builder = new PatchBuilder('Commit and push them, or have git ignore them.');
  for (const [path, entry] of present) {
    yield;
    const [, mode, hash] = entry;
    const before = committed.get(path);
    const data = objects.get(hash) ?? readRegularFile(join(copy.place.root, path), MAX_HASHED_BYTES);
    // Windows has no executable bit, and checks a link out as a file that holds its target.
    const executable = process.platform === 'win32' ? undefined : isExecutable(mode);
    const keepsMode =
      executable === undefined ||
      (isLink(entry) ? before?.mode === GIT_LINK_MODE : before?.mode === (executable ? 0o100755 : 0o100644));
    if (data && before && keepsMode && isBlob(data, before)) continue;
    if (data && before && keepsMode && isCrlfOf(data, before)) builder.patch.push({ path, kind: 'crlf' });
    else builder.write(path, isLink(entry) ? 'symlink' : 'file', data, executable);
  }
  for (const path of committed.keys()) if (!present.has(path)) builder.patch.push({ path, kind: 'deleted' });
  return builder.patch;
}
