import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { applyCopy } from '../../src/runs/isolation/apply.ts';
import { Copies } from '../../src/runs/isolation/copies.ts';
import { materialize } from '../../src/runs/isolation/materialize.ts';
import { commitAll, git, project } from '../snapshots/support.ts';
import { writeFiles } from '../support/scratch.ts';

async function copyOf(p, origin = p.folder) {
  const copy = join(p.scratch, 'copy');
  const snapshot = await p.store.take(origin);
  await p.store.use((objects) => materialize(objects, snapshot, origin, copy));
  const at = (path) => join(copy, path);
  return { copy, snapshot, at, read: (path) => fs.readFileSync(at(path), 'utf8') };
}

test("a copy has the uncommitted work and the history, and committing there leaves the user's .git alone", async () => {
  const p = project({ a: '1', staged: '1' });
  commitAll(p.folder);
  git(p.folder, 'config', 'core.fsmonitor', '');
  git(p.folder, 'remote', 'add', 'origin', p.scratch);
  p.write({ a: '2', staged: '2', untracked: '1' });
  git(p.folder, 'add', 'staged');
  const status = git(p.folder, 'status', '--porcelain');
  const gitBefore = await p.store.take(p.at('.git'));
  const { copy, snapshot, read } = await copyOf(p);
  expect(await p.store.take(copy)).toBe(snapshot);
  expect(git(copy, 'status', '--porcelain')).toBe(status);
  expect(read('.git/config')).not.toMatch(/fsmonitor|remote/);
  git(copy, 'commit', '-qam', 'second');
  expect(git(copy, 'log', '--format=%s')).toBe('second\nfirst\n');
  expect(await p.store.take(p.at('.git'))).toBe(gitBefore);
});

test('a linked worktree and a nested repository each become a repository of their own', async () => {
  const p = project({ a: '1' });
  commitAll(p.folder);
  const linked = join(p.scratch, 'linked');
  git(p.folder, 'worktree', 'add', '-q', '-b', 'topic', linked);
  commitAll(writeFiles(join(linked, 'lib'), { b: '1' }));
  const { copy, at } = await copyOf(p, linked);
  expect(fs.statSync(at('.git')).isDirectory()).toBe(true);
  expect(git(copy, 'branch', '--show-current')).toBe('topic\n');
  expect(git(at('lib'), 'show', 'HEAD:b')).toBe('1');
});

test('a link into the project leads into the copy, and one out of it still leads there', async () => {
  const p = project({ 'real/file': 'original' });
  writeFiles(p.scratch, { 'beside/file': 'beside' });
  fs.symlinkSync(p.at('real'), p.at('inward'), 'dir');
  fs.symlinkSync('../beside', p.at('outward'), 'dir');
  const copy = join(p.scratch, 'deeper', 'copy');
  const snapshot = await p.store.take(p.folder);
  await p.store.use((objects) => materialize(objects, snapshot, p.folder, copy));
  writeFiles(copy, { 'real/file': 'changed' });
  expect(['inward', 'outward'].map((link) => fs.readFileSync(join(copy, link, 'file'), 'utf8'))).toEqual([
    'changed',
    'beside',
  ]);
});

test("dependencies resolve in a copy, and a workspace's own packages resolve to the copy", async () => {
  const p = project({
    '.gitignore': '.env\ndist/\n',
    '.env': 'A=1',
    'dist/out.js': 'built',
    'only-ignored/.env': 'B=1',
    'packages/own/index.js': 'module.exports = "original"',
    'node_modules/dep/index.js': 'module.exports = "dep"',
    'node_modules/.cache/x': '',
  });
  fs.mkdirSync(p.at('node_modules/@app'));
  fs.symlinkSync(p.at('packages/own'), p.at('node_modules/@app/own'), 'junction');
  const { copy, at, read } = await copyOf(p);
  writeFiles(copy, {
    'packages/own/index.js': 'module.exports = "edited"',
    '.env': 'A=2',
    'dist/out.js': 'rebuilt',
  });
  const output = execFileSync(process.execPath, ['-p', 'require("dep") + require("@app/own")'], {
    cwd: copy,
  });
  expect(output.toString().trim()).toBe('depedited');
  expect([read('only-ignored/.env'), fs.existsSync(at('node_modules/.cache'))]).toEqual(['B=1', false]);
  expect(['.env', 'dist/out.js'].map((path) => fs.readFileSync(p.at(path), 'utf8'))).toEqual([
    'A=1',
    'built',
  ]);
});

test("a Python environment's editable install and launchers point to the copy", async () => {
  const p = project({ 'src/app.py': '' });
  const packages = 'venv/lib/python3.12/site-packages';
  p.write({
    'venv/pyvenv.cfg': '',
    'venv/bin/pytest': `#!${p.at('venv/bin/python')}\n`,
    [`${packages}/app.pth`]: `${p.at('src')}\n${p.folder}-sibling\n`,
    [`${packages}/dep/__init__.py`]: 'dep',
  });
  const { at, read } = await copyOf(p);
  expect(read(`${packages}/app.pth`)).toBe(`${at('src')}\n${p.folder}-sibling\n`);
  expect(read('venv/bin/pytest')).toBe(`#!${at('venv/bin/python')}\n`);
  expect(read(`${packages}/dep/__init__.py`)).toBe('dep');
});

test('a large ignored folder is not copied: data is linked, and build output left out', async () => {
  const p = project({ '.gitignore': 'data/\nbuild/', 'data/set/big': '', 'build/big': '' });
  for (const path of ['data/set/big', 'build/big']) fs.truncateSync(p.at(path), 100 * 1024 * 1024);
  const { at } = await copyOf(p);
  expect([fs.realpathSync(at('data/set')), fs.existsSync(at('build'))]).toEqual([p.at('data/set'), false]);
});

test('after months, clean-up has removed an idle copy, and unapplied work can still be applied', async () => {
  const p = project({ a: 'before', 'node_modules/dep/index.js': 'dep' });
  const copies = new Copies(p.scratch, p.store);
  onTestFinished(() => copies.close());
  const [idle, worked] = [await copies.create(p.folder), await copies.create(p.folder)];
  for (const place of [idle, worked]) {
    const evidence = { changes: [], personChanges: [] };
    await copies.record(
      { spans: [], openSpan: { before: await p.store.take(place.folder) }, evidence },
      place,
    );
  }
  writeFiles(worked.folder, { a: 'after' });
  vi.setSystemTime(Date.now() + 90 * 86_400_000);
  onTestFinished(() => vi.useRealTimers());
  await copies.tidy([], 30 * 86_400_000);
  await p.store.prune({ keep: [] });
  expect([fs.existsSync(idle.root), fs.existsSync(p.at('node_modules/dep/index.js'))]).toEqual([false, true]);
  await applyCopy({ copies, snapshots: p.store }, worked);
  expect(fs.readFileSync(p.at('a'), 'utf8')).toBe('after');
});
