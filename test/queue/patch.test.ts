import { chmodSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { SnapshotStore } from '../../src/evidence/snapshots/store.ts';
import { absoluteSource, repositoryName } from '../../src/queue/fleet/git.ts';
import { unpackDelivery } from '../../src/queue/fleet/messages.ts';
import { applyPatch, PatchBuilder, patchOfChanges, patchSchema } from '../../src/queue/fleet/patch.ts';
import { makeScratch, removeScratch, writeFiles } from '../support/scratch.ts';

const scratch = makeScratch();
const snapshots = new SnapshotStore(join(scratch, 'snapshots'));
let folders = 0;
const folderOf = (files = {}) => writeFiles(join(scratch, `folder-${++folders}`), files);
const apply = async (patch, folder) =>
  snapshots.use((objects) => applyPatch(objects, patchSchema.parse(patch), folder));

afterAll(async () => {
  await snapshots.close();
  removeScratch(scratch);
});

test('a patch turns a copy of the old folder into the new one, whatever changed', async () => {
  // `a` is a file in some folders and a folder in others.
  const paths = fc
    .constantFrom(['a', 'b', '文 件'], ['a/x', 'a/y/z', 'b'], ['b/c', '文 件'])
    .chain(fc.subarray);
  const file = fc.tuple(fc.uint8Array({ maxLength: 4 }), fc.constantFrom(0o644, 0o755));
  const tree = paths.chain((names) => fc.record(Object.fromEntries(names.map((name) => [name, file]))));
  function fill(folder, files) {
    rmSync(folder, { recursive: true });
    writeFiles(folder, Object.fromEntries(Object.entries(files).map(([name, [data]]) => [name, data])));
    for (const [name, [, mode]] of Object.entries(files)) chmodSync(join(folder, name), mode);
    return snapshots.take(folder);
  }
  const property = fc.asyncProperty(tree, tree, async (old, fresh) => {
    const [here, there] = [folderOf(), folderOf()];
    await fill(there, old);
    const [before, after] = [await fill(here, old), await fill(here, fresh)];
    const changes = await snapshots.changes([{ before, after }]);
    await apply(await snapshots.use((objects) => patchOfChanges(objects, changes, '')), there);
    expect(await snapshots.changes([{ before: after, after: await snapshots.take(there) }])).toEqual([]);
  });
  await fc.assert(property, { seed: 8, numRuns: 60 });
});

test.each(['../out', '/out', 'a/../../out', '.git/hooks/pre-commit', 'sub/.GIT/config', 'link/out'])(
  'a patch that names %s is refused whole',
  async (path) => {
    const [folder, outside] = [folderOf({ 'kept.txt': 'kept' }), folderOf()];
    symlinkSync(outside, join(folder, 'link'), 'junction');
    const patch = ['kept.txt', path].map((name) => ({ path: name, kind: 'file', base64: 'eA==' }));
    await expect(apply(patch, folder)).rejects.toThrow(/not a path|would write/);
    expect([readdirSync(folder), readdirSync(outside)]).toEqual([['kept.txt', 'link'], []]);
    expect(readFileSync(join(folder, 'kept.txt'), 'utf8')).toBe('kept');
  },
);

test('a patch cannot write through a link that it makes itself', async () => {
  const [folder, outside] = [folderOf(), folderOf()];
  const link = { path: 'link', kind: 'symlink', base64: Buffer.from(outside).toString('base64') };
  await expect(apply([link, { path: 'link/out', kind: 'file', base64: '' }], folder)).rejects.toThrow(
    'link/out',
  );
  expect([readdirSync(folder), readdirSync(outside)]).toEqual([[], []]);
});

test('a patch past its limit, and a result from another version, are refused by name', () => {
  expect(() => new PatchBuilder('Push it.').write('big.bin', 'file', Buffer.alloc(33 * 2 ** 20))).toThrow(
    /big\.bin.*32 MiB.*Push it/,
  );
  expect(() => unpackDelivery('{"format":0}')).toThrow('another version');
});

test.each([
  'https://user:secret@Git.Example/Team/App.git',
  'git@git.example:team/app.git',
  'ssh://git@git.example:2222/team/app/',
])('%s names the same repository as its other addresses', (address) => {
  expect(repositoryName(absoluteSource(address, scratch))).toBe('git.example/team/app');
});
