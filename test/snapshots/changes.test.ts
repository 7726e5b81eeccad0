import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { applyPatch, diffArrays } from 'diff';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_HASHED_BYTES, MAX_KEPT_BYTES } from '../../src/evidence/snapshots/limits.ts';
import { editsBetween } from '../../src/evidence/snapshots/lines.ts';
import { writeFiles } from '../support/scratch.ts';
import { project, summary } from './support.ts';

const numbered = (count, word = 'line') => Array.from({ length: count }, (_, n) => `${word} ${n}\n`).join('');
const posix = test.runIf(process.platform !== 'win32');

test('created, modified, deleted and renamed files come with line counts', async () => {
  const p = project({
    'a.txt': 'a\nb\n',
    'gone.txt': 'x',
    'old/m.txt': numbered(9),
    'e.txt': numbered(9, 'e'),
  });
  const changes = await p.changesBy(() => {
    p.write({
      'a.txt': 'a\nB\nc\n',
      'new/n.txt': '1\n2\n',
      'f.txt': numbered(10, 'e'),
      bin: Buffer.of(0, 1),
    });
    fs.renameSync(p.at('old/m.txt'), p.at('new/moved.txt'));
    for (const path of ['gone.txt', 'e.txt']) fs.rmSync(p.at(path));
  });
  expect(changes.map((change) => `${summary([change])} +${change.added} -${change.removed}`)).toEqual([
    'modified a.txt +2 -1',
    'created bin +null -null',
    'renamed e.txt f.txt +1 -0',
    'deleted gone.txt +0 -1',
    'renamed old/m.txt new/moved.txt +0 -0',
    'created new/n.txt +2 -0',
  ]);
  expect(await p.store.readText(changes[0].before)).toBe('a\nb\n');
});

test('what changes between spans is left out, and a change that is undone is none', async () => {
  const p = project({ a: '1', b: '1' });
  const ids = [await p.store.take(p.folder)];
  for (const files of [{ a: '2', b: '2' }, { 'coverage.txt': 'x' }, { b: '1', c: 'new' }]) {
    p.write(files);
    ids.push(await p.store.take(p.folder));
  }
  const spans = [0, 2].map((n) => ({ before: ids[n], after: ids[n + 1] }));
  expect(summary(await p.store.changes(spans))).toEqual(['modified a', 'created c']);
});

test('an edit that keeps the size and the modification time is seen', async () => {
  const p = project({ a: 'one' });
  fs.utimesSync(p.at('a'), 1000.5, 1000.5);
  await expect.poll(() => Date.now() - fs.statSync(p.at('a')).ctimeMs).toBeGreaterThan(100);
  const changes = await p.changesBy(() => {
    p.write({ a: 'two' });
    fs.utimesSync(p.at('a'), 1000.5, 1000.5);
  });
  expect(summary(changes)).toEqual(['modified a']);
});

posix('links are recorded and never followed, modes count, and pipes are passed over', async () => {
  const p = project({ 'run.sh': 'x', 'dir/a': 'a', empty: '' });
  const changes = await p.changesBy(() => {
    fs.chmodSync(p.at('run.sh'), 0o755);
    fs.symlinkSync(p.folder, p.at('loop'));
    fs.rmSync(p.at('dir'), { recursive: true });
    fs.symlinkSync(p.scratch, p.at('dir'));
    execFileSync('mkfifo', [p.at('pipe'), p.at('.gitignore')]);
  });
  expect(summary(changes)).toEqual(['created dir', 'deleted dir/a', 'created loop', 'modified run.sh']);
  expect(changes[0].after.type).toBe('symlink');
  expect(await p.store.patch(changes[3])).toContain('new mode 100755');
  expect(await p.paths()).toEqual(['dir', 'empty', 'loop', 'run.sh']);
});

test.runIf(process.platform === 'linux')('any name that the system allows is seen', async () => {
  const p = project();
  const names = ['...', ' a ', 'a\nb', 'a\\b', '中文/文件.txt', '__proto__', '!x', '#y', '\uFFFD'];
  const changes = await p.changesBy(() => {
    p.write(Object.fromEntries(names.map((name) => [name, name])));
    fs.writeFileSync(Buffer.concat([Buffer.from(p.at('gbk')), Buffer.of(0xd6, 0xd0)]), 'text\n');
  });
  expect(changes.map(({ path }) => path)).toEqual([...names, 'gbk\udcd6\udcd0'].sort());
  expect(changes.every(({ after }) => after.kept)).toBe(true);
});

test.each([MAX_KEPT_BYTES + 1, MAX_HASHED_BYTES + 1])(
  'a file of %i bytes is reported but not kept',
  async (size) => {
    const p = project({ big: '' });
    fs.truncateSync(p.at('big'), size);
    const [change] = await p.changesBy(() => fs.appendFileSync(p.at('big'), 'x'));
    expect(change).toMatchObject({ kind: 'modified', added: null, before: { kept: false, size } });
    expect(await p.store.patch(change)).toContain('not kept');
  },
);

test('a folder that disappears has lost all its files, and one that never was is an error', async () => {
  const p = project({ a: '1' });
  expect(summary(await p.changesBy(() => fs.rmSync(p.folder, { recursive: true })))).toEqual(['deleted a']);
  await expect(p.store.take(p.folder)).rejects.toMatchObject({ code: 'not_found' });
});

const texts = fc.array(fc.constantFrom('a\n', 'b\n', 'c\n', '中\n', '\n', 'd'), {
  maxLength: 40,
  size: 'max',
});

test('a patch turns the earlier text into the later', async () => {
  const p = project();
  await fc.assert(
    fc.asyncProperty(texts, texts, async (before, after) => {
      fc.pre(before.join('') !== after.join(''));
      p.write({ f: before.join('') });
      const [change] = await p.changesBy(() => p.write({ f: after.join('') }));
      expect(applyPatch(before.join(''), await p.store.patch(change))).toBe(after.join(''));
    }),
    { seed: 1 },
  );
});

test('edits are the fewest possible', async () => {
  await fc.assert(
    fc.property(texts, texts, (before, after) => {
      const added = editsBetween(before, after).flatMap(({ lines }) => lines);
      expect(added).toHaveLength(
        diffArrays(before, after).flatMap((part) => (part.added ? part.value : [])).length,
      );
    }),
    { seed: 1 },
  );
});

test('a huge reordering still gives a true patch', async () => {
  const before = numbered(20_000);
  const after = Array.from({ length: 20_000 }, (_, n) => `line ${n ^ 1}\n`).join('');
  const p = project({ f: before });
  const [change] = await p.changesBy(() => p.write({ f: after }));
  expect(change.added).toBe(10_000);
  expect(applyPatch(before, await p.store.patch(change))).toBe(after);
});

posix('an unreadable file is reported, and an unreadable folder does not stop a snapshot', async () => {
  const p = project({ secret: '1', 'closed/a': '1' });
  for (const path of ['secret', 'closed']) fs.chmodSync(p.at(path), 0);
  // Root can read anything.
  const user = process.geteuid();
  fs.chmodSync(p.scratch, 0o777);
  process.seteuid(user || 65_534);
  try {
    const changes = await p.store.changes([
      {
        before: await p.store.take(writeFiles(join(p.scratch, 'none'), {})),
        after: await p.store.take(p.folder),
      },
    ]);
    expect(changes).toMatchObject([{ path: 'secret', after: { kept: false } }]);
  } finally {
    process.seteuid(user);
    fs.chmodSync(p.at('closed'), 0o700);
  }
});
