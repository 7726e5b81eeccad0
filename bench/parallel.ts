import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SnapshotStore } from '../src/evidence/snapshots/store.ts';
import { Copies } from '../src/runs/isolation/copies.ts';
import { eventually } from '../test/support/harness.ts';
import { makeScratch, removeScratch, writeFiles } from '../test/support/scratch.ts';
import { say, write } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';
import { git, makeRepository, sideBySide, timed, writeSources } from './support/big-project.ts';

const MODEL_MS = 5000;
const PACKAGES = 500;
const ROUNDS = 5;
const range = (count) => Array.from({ length: count }, (_, n) => n);
const ms = (value) => `${Math.round(value)} ms`;

async function expectVerified(world, args, cwd) {
  const { verdict, error, verdict_reasons } = await world.json([...args, '--no-review'], { cwd });
  if (verdict !== 'verified') throw new Error(`${args[0]} was ${verdict}: ${error ?? verdict_reasons}`);
}

async function measureSpeed(world) {
  const tasks = range(8).map((n) => {
    world.model.on(`part ${n}.`, () => sleep(MODEL_MS, write(`part-${n}.txt`, 'done\n')));
    return { id: `part-${n}`, message: `Write part ${n}.`, checks: [`ls part-${n}.txt`] };
  });
  const file = join(world.scratch, 'batch.json');
  writeFileSync(file, JSON.stringify({ tasks }));
  await expectVerified(world, ['run', 'Warm up.', '--check', 'exit 0'], world.project());
  const together = await timed(() => expectVerified(world, ['batch', file], world.project()));
  const cwd = world.project();
  const inTurn = await timed(async () => {
    for (const { message, checks } of tasks)
      await expectVerified(world, ['run', message, '--check', checks[0]], cwd);
  });
  return {
    name: '8 tasks of 5 model seconds: a batch, merge included, against one after another',
    value: inTurn / together,
    unit: 'x',
    target: { atLeast: 6 },
    detail: `${ms(together)} against ${ms(inTurn)}; one check a task, no review`,
  };
}

function residentMegabytes(pids) {
  const kilobytes = execFileSync('ps', ['-o', 'rss=', '-p', pids.join(',')], { encoding: 'utf8' });
  return kilobytes.split('\n').reduce((sum, line) => sum + Number(line), 0) / 1024;
}

/** Looks while all 16 wait on the model. */
async function whileAllWait(world, message, start, look) {
  const release = Promise.withResolvers();
  world.model.on(message, () => release.promise.then(() => say('Done.')));
  const running = range(16).map(() => start(message, { cwd: world.project() }));
  try {
    await eventually(() => world.model.requestsWith(message).length >= running.length);
    return await look(running);
  } finally {
    release.resolve();
    await Promise.all(running);
  }
}

async function measureMemory(world) {
  const ours = await whileAllWait(
    world,
    'Wait in a run.',
    (message, options) => world.cli(['send', message, '--isolate', '--no-review'], options),
    async () => {
      const { pid, hosts } = await world.json(['daemon', 'status']);
      return residentMegabytes([pid, ...hosts.map((host) => host.pid)]);
    },
  );
  const headless = (message, options) =>
    world.exec(world.env.DSH_BIN, ['--profile', 'headless', message], options);
  // The first start sets the profile up, which 16 must not do at once.
  await headless('Warm up.', { cwd: world.project() });
  const theirs = await whileAllWait(world, 'Wait headless.', headless, (running) =>
    residentMegabytes(running.map(({ pid }) => pid)),
  );
  return {
    name: 'Memory of 16 runs at once, against 16 headless Harness processes',
    value: ours / theirs,
    unit: 'x',
    target: { atMost: 0.2 },
    detail: `resident: daemon and host ${Math.round(ours)} MB against ${Math.round(theirs)} MB`,
  };
}

async function measureCopying() {
  const scratch = makeScratch();
  const folder = makeRepository(join(scratch, 'project'), 10_000);
  for (const n of range(PACKAGES)) writeSources(join(folder, 'node_modules', `package-${n}`), 20);
  writeFiles(folder, { '.env': 'A=1\n' });
  const stores = range(ROUNDS).map((round) => {
    const home = writeFiles(join(scratch, `home-${round}`), {});
    const snapshots = new SnapshotStore(join(home, 'snapshots'));
    return { snapshots, copies: new Copies(home, snapshots) };
  });
  try {
    // A home's databases are made once, whatever the number of projects.
    for (const { copies } of stores) await copies.create(writeFiles(join(scratch, 'other'), { a: '1' }));
    const isolate = (round) => stores[round].copies.create(folder);
    const [first, again, theirs] = await sideBySide(ROUNDS, isolate, isolate, (round) =>
      git(folder, 'worktree', 'add', '-q', '--detach', join(scratch, `worktree-${round}`)),
    );
    return Object.entries({ 'never seen before': first, 'seen before': again }).map(([when, ours]) => ({
      name: `Isolating 10,000 files and ${PACKAGES} installed packages, ${when}, against git worktree add`,
      value: ours / theirs,
      unit: 'x',
      target: { atMost: 2 },
      detail: `${ms(ours)} against ${ms(theirs)}`,
    }));
  } finally {
    for (const { copies, snapshots } of stores) {
      copies.close();
      await snapshots.close();
    }
    removeScratch(scratch);
  }
}

export async function measure() {
  const rows = await measureCopying();
  const world = await createWorld();
  try {
    rows.push(await measureSpeed(world));
    // Windows has no `ps`.
    if (process.platform !== 'win32') rows.push(await measureMemory(world));
    return rows;
  } finally {
    await world.close();
  }
}
