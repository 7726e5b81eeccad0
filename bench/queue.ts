// The queue's engines: whether cost grows with what is stored, and how soon a blocked claimer wakes.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskQueue } from '../src/queue/task-queue.ts';
import { startPostgres } from '../test/queue/postgres-server.ts';
import { connectMcp } from '../test/support/mcp.ts';
import { makeScratch, removeScratch } from '../test/support/scratch.ts';
import { createWorld } from '../test/support/world.ts';
import { sideBySide } from './support/big-project.ts';

const [FEW, MANY] = [1000, 100_000];
const ROUNDS = 300;
const open = (location) => TaskQueue.open(location, () => undefined);
const publish = (queue) => queue.publish({ task: 'Summarise the change log.', source: 'bench' });

async function claimAndComplete(queue) {
  const { id, lease } = await queue.claim({ holder: 'bench', worker: 'bench' });
  await queue.complete(id, { holder: 'bench', lease }, { status: 'ok', result: 'Done.' });
}

/** Two fifths waiting, the rest copies of a finished task: 100,000 commits would take Postgres minutes. */
async function fill(queue, count) {
  const { id } = await publish(queue);
  await claimAndComplete(queue);
  const { transaction } = queue.engine;
  await transaction(async (tx) => {
    await tx.query(
      `WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${count * 0.6})
       INSERT INTO tasks (id, job, queue, lane, state, completed_at, record)
       SELECT id || n, id || n, queue, lane, state, completed_at, record FROM tasks, copies`,
    );
    const copyTexts =
      'INSERT INTO texts SELECT id, kind, texts.record FROM tasks, texts WHERE task = $1 AND id <> $1';
    await tx.query(copyTexts, id);
    queue.engine.transaction = (work) => work({ ...tx, announce: async () => {} });
    for (let waiting = 0; waiting < count * 0.4; waiting += 1) await publish(queue);
  });
  queue.engine.transaction = transaction;
}

async function growth(name, locate) {
  const [few, many] = [await open(await locate('few')), await open(await locate('many'))];
  await Promise.all([fill(few, FEW), fill(many, MANY)]);
  const [fewMs, manyMs] = await sideBySide(
    ROUNDS,
    () => claimAndComplete(few),
    () => claimAndComplete(many),
  );
  await Promise.all([few.close(), many.close()]);
  return {
    name: `claim and complete on ${name}: 100,000 tasks stored against 1,000`,
    value: manyMs / fewMs,
    unit: 'x',
    target: { atMost: 1.5 },
    detail: `${manyMs.toFixed(2)} ms against ${fewMs.toFixed(2)} ms, medians of ${ROUNDS}`,
  };
}

/** Between two MCP clients, through their servers and the daemon: from sending the publish to having the claim. */
async function wakeUp(name, env, target) {
  const world = await createWorld(env);
  try {
    const [publisher, claimer] = await Promise.all(
      [1, 2].map(() => connectMcp(world, { args: ['--tools', 'queue'] })),
    );
    const times = [];
    for (let round = 0; round < 100; round += 1) {
      const blocked = claimer.tool('task_claim', { wait: '30s' });
      await sleep(30);
      const started = performance.now();
      const published = publisher.tool('task_publish', { task: 'Wake up.' });
      if (!(await blocked).text.includes('Wake up.')) throw new Error('The claimer did not get the task.');
      times.push(performance.now() - started);
      await published;
    }
    times.sort((a, b) => a - b);
    return {
      name: `publish to a blocked claimer waking on ${name}, 95th percentile`,
      value: times[94],
      unit: 'ms',
      target,
      detail: `median ${times[50].toFixed(1)} ms, between two MCP clients`,
    };
  } finally {
    await world.close();
  }
}

/** Twelve claimers on three separate pools of connections empty one queue. */
async function throughput(url) {
  const [total, queues] = [2000, await Promise.all([1, 2, 3].map(() => open({ url })))];
  await fill(queues[0], total / 0.4);
  let left = total;
  const started = performance.now();
  await Promise.all(
    Array.from({ length: 12 }, async (_, n) => {
      while (left-- > 0) await claimAndComplete(queues[n % 3]);
    }),
  );
  const seconds = (performance.now() - started) / 1000;
  await Promise.all(queues.map((queue) => queue.close()));
  return {
    name: 'tasks claimed and completed on Postgres, by 12 claimers at once',
    value: total / seconds,
    unit: 'a second',
  };
}

export async function measure() {
  const scratch = makeScratch();
  const postgres = await startPostgres();
  try {
    return [
      await growth('SQLite', (name) => ({ file: join(scratch, `${name}.db`) })),
      await growth('Postgres', async () => ({ url: await postgres.createDatabase() })),
      await throughput(await postgres.createDatabase()),
      await wakeUp('SQLite', {}, { atMost: 50 }),
      await wakeUp('Postgres', { DSH_FOREMAN_QUEUE_URL: await postgres.createDatabase() }),
    ];
  } finally {
    await postgres.close();
    removeScratch(scratch);
  }
}
