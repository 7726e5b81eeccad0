import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { SnapshotStore } from '../src/evidence/snapshots/store.ts';
import { makeScratch, removeScratch, writeFiles } from '../test/support/scratch.ts';
import { git, makeRepository, sideBySide, sourcePath, timed } from './support/big-project.ts';

const CHANGED = 5000;

/** The other way to take snapshots: git itself, with a git directory of our own. */
function shadowGit(folder, gitDir) {
  git(folder, 'init', '-q', '--bare', gitDir);
  const shadow = (...args) => git(folder, `--git-dir=${gitDir}`, '--work-tree=.', ...args);
  return () => shadow('-c', 'core.bigFileThreshold=1', 'add', '-A') && shadow('write-tree');
}

async function measureSize(scratch, count) {
  const folder = makeRepository(join(scratch, `project-${count}`), count);
  const store = new SnapshotStore(join(scratch, `store-${count}`));
  const shadow = shadowGit(folder, join(scratch, `shadow-${count}`));
  const files = `${count.toLocaleString('en')} files`;
  const take = () => store.take(folder);
  const shadowFirst = await timed(shadow);
  const delay = monitorEventLoopDelay();
  delay.enable();
  const first = await timed(take);
  const before = await take();
  delay.disable();
  const [repeat, status, shadowRepeat] = await sideBySide(
    5,
    take,
    () => git(folder, 'status', '--porcelain'),
    shadow,
  );

  for (let n = 0; n < CHANGED; n++) appendFileSync(sourcePath(folder, (n * count) / CHANGED), '// changed\n');
  const change = await timed(async () => {
    const changes = await store.changes([{ before, after: await store.take(folder, { rulesFrom: before }) }]);
    if (changes.length !== CHANGED) throw new Error(`Saw ${changes.length} of ${CHANGED} changes.`);
  });
  await store.close();
  const ms = (value) => `${Math.round(value)} ms`;
  return [
    {
      name: `First snapshot, ${files}`,
      value: first,
      unit: 'ms',
      detail: `git with a private index: ${ms(shadowFirst)}`,
    },
    {
      name: `Repeat snapshot against git status, ${files}`,
      value: repeat / status,
      unit: 'x',
      ...(count === 100_000 && { target: { atMost: 3 } }),
      detail: `${ms(repeat)} against ${ms(status)}; git with a private index: ${ms(shadowRepeat)}`,
    },
    { name: `Snapshot and line counts after 5,000 edits, ${files}`, value: change, unit: 'ms' },
    { name: `Longest pause of the event loop, ${files}`, value: delay.max / 1e6, unit: 'ms' },
  ];
}

async function measureTiny(scratch) {
  const folder = writeFiles(join(scratch, 'tiny'), { 'package.json': '{}', 'src/a.js': '', 'test/a.js': '' });
  const store = new SnapshotStore(join(scratch, 'store-tiny'));
  const [ours, theirs] = await sideBySide(
    21,
    () => store.take(folder),
    shadowGit(folder, join(scratch, 'shadow')),
  );
  await store.close();
  return {
    name: 'Snapshot, 3 files',
    value: ours,
    unit: 'ms',
    detail: `git with a private index: ${theirs.toFixed(1)} ms`,
  };
}

export async function measure() {
  const scratch = makeScratch();
  try {
    return [
      await measureTiny(scratch),
      ...(await measureSize(scratch, 10_000)),
      ...(await measureSize(scratch, 100_000)),
    ];
  } finally {
    removeScratch(scratch);
  }
}
