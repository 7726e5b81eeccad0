import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { SnapshotStore } from '../../src/evidence/snapshots/store.ts';
import { makeScratch, removeScratch, writeFiles } from '../support/scratch.ts';

export const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], {
    cwd,
    encoding: 'utf8',
    stdio: 'pipe',
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
  });

export function commitAll(folder) {
  git(folder, 'init', '-q');
  git(folder, 'add', '-A');
  git(folder, 'commit', '-qm', 'first');
}

export const summary = (changes) =>
  changes.map(({ kind, path, from }) => [kind, from, path].filter(Boolean).join(' '));

/** A project folder and a store, both removed when the test ends. */
export function project(files = {}, retention = undefined) {
  const scratch = makeScratch();
  const folder = writeFiles(join(scratch, 'project'), files);
  const store = new SnapshotStore(join(scratch, 'store'), retention);
  onTestFinished(async () => {
    await store.close();
    removeScratch(scratch);
  });
  return {
    scratch,
    folder,
    store,
    at: (path) => join(folder, path),
    write: (more) => writeFiles(folder, more),
    paths: async (where = folder) => store.view(await store.take(where)).paths(),
    async changesBy(edit) {
      const before = await store.take(folder);
      await edit();
      return store.changes([{ before, after: await store.take(folder, { rulesFrom: before }) }]);
    },
  };
}
