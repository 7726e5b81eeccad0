import fs from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { commitAll, git, project, summary } from './support.ts';

const filesNamed = (...paths) => Object.fromEntries(paths.map((path) => [path, path]));

test('by default only dependency and cache folders are skipped', async () => {
  const kept = ['build/a', 'dist/a', 'env/a', 'target/a'];
  const skipped = ['node_modules/a', 'x/__pycache__/a', 'venv/pyvenv.cfg', 'x/target/CACHEDIR.TAG'];
  expect(await project(filesNamed(...kept, ...skipped)).paths()).toEqual(kept);
});

test('editing or adding an ignore file hides nothing', async () => {
  const p = project({ '.gitignore': '\uFEFF*.log\r\n' });
  git(p.folder, 'init', '-q');
  const changes = await p.changesBy(() =>
    p.write({
      '.gitignore': '*',
      'sub/.gitignore': '*\n',
      '.git/info/exclude': '*',
      ...filesNamed('a', 'sub/b', 'c.log'),
    }),
  );
  expect(summary(changes)).toEqual([
    'modified .gitignore',
    'created a',
    'created sub/.gitignore',
    'created sub/b',
  ]);
});

test.each([
  ['version 2', [], ['--index-version', '2']],
  ['version 4', [], ['--index-version', '4']],
  ['split', [], ['--split-index']],
  ['extended', [], ['--skip-worktree', 'a.log']],
  ['SHA-256', ['--object-format=sha256'], []],
])('a tracked file counts although a rule matches it (%s index)', async (_, init, update) => {
  const tracked = ['a.log', 'node_modules/patched/中.js', 'out/keep'];
  const p = project({
    '.gitignore': '*.log\nout/\n',
    ...filesNamed(...tracked, 'a.log.log', 'out/kee', 'node_modules/x'),
  });
  git(p.folder, 'init', '-q', ...init);
  git(p.folder, 'add', '-f', ...tracked);
  git(p.folder, 'update-index', ...update);
  expect(await p.paths()).toEqual(['.gitignore', ...tracked]);
});

test('a nested repository is seen, under its own rules', async () => {
  const p = project({
    '.gitignore': '*.log',
    'lib/.gitignore': '*.tmp',
    ...filesNamed('lib/a.log', 'lib/a.tmp'),
  });
  commitAll(p.at('lib'));
  expect(await p.paths()).toEqual(['.gitignore', 'lib/.gitignore', 'lib/a.log']);
});

test('a folder inside a repository inherits its rules, unless they ignore the folder itself', async () => {
  const p = project({
    '.gitignore': '*.log\n/app/out\nscratch/',
    ...filesNamed('app/a', 'app/a.log', 'app/out', 'app/mine', 'scratch/a'),
  });
  git(p.folder, 'init', '-q');
  p.write({ '.git/info/exclude': 'mine' });
  expect(await p.paths(p.at('app'))).toEqual(['a']);
  expect(await p.paths(p.at('scratch'))).toEqual(['a']);
});

test('a damaged index or a malformed pattern does not stop a snapshot', async () => {
  const p = project({
    '.gitignore': '[z-a]\n[\n\\\n(\n!\n/\n',
    a: '1',
    'sub/.gitignore': '!\n/\n',
    'sub/b': '',
  });
  git(p.folder, 'init', '-q');
  git(p.folder, 'add', 'a');
  fs.truncateSync(p.at('.git/index'), 75);
  expect(await p.paths()).toEqual(['.gitignore', 'a', 'sub/.gitignore', 'sub/b']);
});

test('nested ignore files select the same files as in git', async () => {
  const folders = ['', 'a/', 'a/b/', '[c]/', 'a/b/a/'];
  const p = project(filesNamed(...folders.flatMap((folder) => [`${folder}x.js`, `${folder}y.log`])));
  git(p.folder, 'init', '-q');
  const pattern = fc.constantFrom(
    '*',
    '*.log',
    'x.js',
    '/x.js',
    'a',
    'a/',
    'b/',
    '/b',
    'b/*',
    '**/b/x.js',
    'a/**',
    '*/',
  );
  const file = fc.array(
    fc.tuple(fc.constantFrom('', '!'), pattern).map((parts) => parts.join('')),
    { maxLength: 3 },
  );
  await fc.assert(
    fc.asyncProperty(fc.tuple(file, file, file, file), async (files) => {
      files.forEach((lines, n) => p.write({ [`${folders[n]}.gitignore`]: lines.join('\n') }));
      const listed = git(p.folder, 'ls-files', '-oz', '--exclude-standard').split('\0').filter(Boolean);
      expect(await p.paths()).toEqual(listed.sort());
    }),
    { seed: 1, numRuns: 150 },
  );
});
