import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const FILES_PER_FOLDER = 20;

export const git = (cwd, ...args) =>
  execFileSync(
    'git',
    ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0', ...args],
    {
      cwd,
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
      maxBuffer: 2 ** 28,
    },
  );

const folderOf = (n) => join(`p${Math.floor(n / 1000)}`, `m${Math.floor(n / FILES_PER_FOLDER)}`);
export const sourcePath = (root, n) => join(root, folderOf(n), `f${n}.js`);

/** Files of about 1 KB, no two alike, twenty to a folder. */
export function writeSources(root, count) {
  for (let n = 0; n < count; n++) {
    if (n % FILES_PER_FOLDER === 0) mkdirSync(join(root, folderOf(n)), { recursive: true });
    const lines = Array.from({ length: 30 }, (_, line) => `export const value${line} = ${n} + ${line};\n`);
    writeFileSync(sourcePath(root, n), lines.join(''));
  }
}

export function makeRepository(root, count) {
  writeSources(root, count);
  writeFileSync(join(root, '.gitignore'), 'node_modules/\n.env\n*.log\ncoverage/\n');
  git(root, 'init', '-q');
  // The low threshold makes git write one pack, as in a clone, and not a file for each object.
  git(root, '-c', 'core.bigFileThreshold=1', 'add', '-A');
  git(root, 'commit', '-qm', 'first');
  return root;
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median time of each, taken in turns so that both meet the same load. */
export async function sideBySide(rounds, ...works) {
  const times = works.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, work] of works.entries()) times[index].push(await timed(() => work(round)));
  }
  return times.map((list) => list.sort((a, b) => a - b)[Math.floor(rounds / 2)]);
}
