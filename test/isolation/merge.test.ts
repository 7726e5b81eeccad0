import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_KEPT_BYTES } from '../../src/evidence/snapshots/limits.ts';
import { reversed, updatesOf } from '../../src/evidence/snapshots/versions.ts';
import { rollBackUnfinished, writeAll } from '../../src/evidence/snapshots/write.ts';
import { mergeText } from '../../src/runs/isolation/merge-text.ts';
import { planMerge } from '../../src/runs/isolation/merge.ts';
import { project } from '../snapshots/support.ts';
import { writeFiles } from '../support/scratch.ts';

const posix = test.runIf(process.platform !== 'win32');
const TEXT = 'a\nb\nc\nd\ne\n';

/** Changes a twin of the project, and plans to bring those changes over. */
async function merged(files, theirs, ours = () => {}) {
  const [p, twin] = [project(files), project(files)];
  const changes = await twin.changesBy(() => theirs(twin));
  ours(p);
  fs.cpSync(join(twin.scratch, 'store'), join(p.scratch, 'store'), { recursive: true });
  const plan = await p.store.use((objects) => planMerge(objects, changes, twin.folder, p.folder));
  const write = (updates = plan.updates) =>
    p.store.use((objects) => writeAll(objects, { owner: 'test', folder: p.folder, updates }));
  return { p, plan, write, read: (path) => fs.readFileSync(p.at(path), 'utf8') };
}

test('edits to different parts of a file both survive, also across a rename', async () => {
  const { p, plan, write, read } = await merged(
    { f: TEXT, old: `${TEXT}old\n` },
    (twin) => {
      twin.write({ f: TEXT.replace('a', 'A') });
      fs.renameSync(twin.at('old'), twin.at('new'));
    },
    (ours) => ours.write({ f: TEXT.replace('e', 'E'), old: `${TEXT}mine\n` }),
  );
  expect(plan.conflicts).toEqual([]);
  await write();
  expect([await p.paths(), read('f'), read('new')]).toEqual([
    ['f', 'new'],
    'A\nb\nc\nd\nE\n',
    `${TEXT}mine\n`,
  ]);
});

test('each kind of conflict is named', async () => {
  const { plan } = await merged(
    { edited: TEXT, deleted: 'x', binary: '\0' },
    (twin) =>
      twin.write({ edited: 'theirs', deleted: 'y', binary: '\0a', added: '1', 'path/a': '1', same: '1' }),
    (ours) => {
      ours.write({ edited: 'ours', binary: '\0b', added: '2', path: 'a file', same: '1' });
      fs.rmSync(ours.at('deleted'));
    },
  );
  expect(plan.conflicts.map(({ path }) => path).sort()).toEqual([
    'added',
    'binary',
    'deleted',
    'edited',
    'path/a',
  ]);
  expect(plan.updates).toEqual([]);
});

posix('nothing is written or deleted through a link', async () => {
  const outside = project({ old: 'old', linked: 'linked' });
  const { p, plan, write, read } = await merged(
    { 'dir/old': 'old', hard: 'linked' },
    (twin) => {
      twin.write({ 'dir/new': 'new', hard: 'changed' });
      fs.rmSync(twin.at('dir/old'));
    },
    (ours) => {
      fs.rmSync(ours.at('hard'));
      fs.linkSync(outside.at('linked'), ours.at('hard'));
    },
  );
  fs.rmSync(p.at('dir'), { recursive: true });
  fs.symlinkSync(outside.folder, p.at('dir'));
  await expect(write(plan.updates.toReversed())).rejects.toThrow(/dir\/new.*Nothing was changed/);
  expect(read('hard')).toBe('linked');
  await write(plan.updates.filter(({ path }) => path !== 'dir/new'));
  expect(read('hard')).toBe('changed');
  expect(await outside.paths()).toEqual(['linked', 'old']);
  expect(fs.readFileSync(outside.at('linked'), 'utf8')).toBe('linked');
});

test.runIf(process.platform === 'linux')(
  'a path that another system would read as .git is never written',
  async () => {
    const { plan } = await merged({}, (twin) => twin.write({ '.GIT/hooks/pre-commit': 'x' }));
    expect(plan).toMatchObject({ updates: [], conflicts: [{ path: '.GIT/hooks/pre-commit' }] });
  },
);

test('a file too large for a snapshot is carried over all the same', async () => {
  const { p, write } = await merged({}, (twin) => twin.write({ big: Buffer.alloc(MAX_KEPT_BYTES + 1) }));
  await write();
  expect(fs.statSync(p.at('big')).size).toBe(MAX_KEPT_BYTES + 1);
});

posix('writing changes backwards, then forwards, gives back each state exactly', async () => {
  const path = fc
    .array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 })
    .map((steps) => steps.join('/'));
  const state = fc.array(fc.tuple(path, fc.constantFrom('one', 'two', 'executable', 'link', '')), {
    maxLength: 5,
  });
  const p = project();
  const become = (files) => {
    fs.rmSync(p.folder, { recursive: true });
    fs.mkdirSync(p.folder);
    const isParent = (name) => files.some(([other]) => other.startsWith(`${name}/`));
    for (const [name, kind] of new Map(files.filter(([name]) => !isParent(name)))) {
      p.write({ [name]: kind });
      if (kind === 'executable') fs.chmodSync(p.at(name), 0o777);
      if (kind !== 'link') continue;
      fs.rmSync(p.at(name));
      fs.symlinkSync(p.scratch, p.at(name));
    }
    return p.store.take(p.folder);
  };
  const write = (updates) =>
    p.store.use((objects) => writeAll(objects, { owner: 'w', folder: p.folder, updates }));
  await fc.assert(
    fc.asyncProperty(state, state, async (first, second) => {
      const [before, after] = [await become(first), await become(second)];
      const written = await write(
        (await p.store.changes([{ before, after }])).flatMap(updatesOf).map(reversed),
      );
      expect(await p.store.take(p.folder)).toBe(before);
      await write(written.map(reversed));
      expect(await p.store.take(p.folder)).toBe(after);
    }),
    { seed: 1 },
  );
});

test('a write that a crash cut short is rolled back', async () => {
  const files = (text) => Object.fromEntries(Array.from({ length: 1500 }, (_, n) => [`f${n}`, text]));
  const p = project(files('before'));
  const updates = (await p.changesBy(() => p.write(files('after')))).flatMap(updatesOf).map(reversed);
  const untouched = await p.store.take(p.folder);
  writeFiles(p.scratch, { 'write.json': JSON.stringify({ owner: 'w', folder: p.folder, updates }) });
  const script = `
    const [{ SnapshotStore }, { writeAll }] = await Promise.all(['store', 'write'].map((name) => import(process.argv[1] + name + '.ts')));
    const write = JSON.parse(fs.readFileSync('write.json'));
    void new SnapshotStore(path.resolve('store')).use((objects) => writeAll(objects, write));
    const watch = () => fs.readFileSync('project/f0', 'utf8') === 'before' ? process.kill(process.pid, 'SIGKILL') : setImmediate(watch);
    watch();`;
  const modules = new URL('../../src/evidence/snapshots/', import.meta.url).href;
  await once(spawn(process.execPath, ['-e', script, modules], { cwd: p.scratch }), 'exit');
  expect(await p.store.take(p.folder)).not.toBe(untouched);
  await p.store.use(rollBackUnfinished);
  expect(await p.store.take(p.folder)).toBe(untouched);
});

test('a merge with one side unchanged, or both alike, gives the other side byte for byte', async () => {
  const text = fc
    .array(fc.constantFrom('a\n', 'b\r\n', '\xd6\xd0\n', 'c'))
    .map((lines) => Buffer.from(lines.join(''), 'latin1'));
  await fc.assert(
    fc.property(text, text, (base, side) => {
      for (const [ours, theirs] of [
        [base, side],
        [side, base],
        [side, side],
      ]) {
        expect(mergeText(base, ours, theirs)).toEqual({ data: side, clean: true });
      }
    }),
    { seed: 1 },
  );
});
