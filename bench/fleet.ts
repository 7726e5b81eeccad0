// Three workers against one, on tasks whose time is the model's.
import { setTimeout as sleep } from 'node:timers/promises';
import { createMachine, createRepository, startWorker } from '../test/queue/fleet.ts';
import { startPostgres } from '../test/queue/postgres-server.ts';
import { connectMcp } from '../test/support/mcp.ts';
import { write } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';

const TASKS = 6;
const MODEL_MS = 7000;

export async function measure() {
  const postgres = await startPostgres();
  const world = await createWorld({
    DSH_FOREMAN_QUEUE_URL: await postgres.createDatabase(),
    DSH_FOREMAN_WAIT_S: '300',
  });
  try {
    const { origin, clone } = await createRepository(world, { 'README.md': 'A project.\n' });
    const { tool } = await connectMcp(world, { cwd: await clone() });
    world.model.on('warm up', () => sleep(1000, write('out.txt', 'done')));
    world.model.on('think', () => sleep(MODEL_MS, write('out.txt', 'done')));

    async function secondsFor(count, message) {
      const started = performance.now();
      const send = () =>
        tool('dsh_send', { message, queue: 'bench', review: false, checks: ['test -f out.txt'] });
      for (const { text } of await Promise.all(Array.from({ length: count }, send))) {
        if (!text.startsWith('verified')) throw new Error(text);
      }
      return (performance.now() - started) / 1000;
    }
    const addWorker = async (name) =>
      startWorker(await createMachine(world), name, '--queue', 'bench', '--repo', origin);

    await addWorker('w1');
    await secondsFor(1, 'warm up');
    const one = await secondsFor(TASKS, 'think');
    await Promise.all(['w2', 'w3'].map(addWorker));
    await secondsFor(3, 'warm up');
    const three = await secondsFor(TASKS, 'think');
    return [
      {
        name: `${TASKS} tasks of ${MODEL_MS / 1000} model seconds: three workers against one`,
        value: one / three,
        unit: 'x',
        target: { atLeast: 2.7 },
        detail: `${three.toFixed(1)} s against ${one.toFixed(1)} s, every process and Postgres on one machine`,
      },
    ];
  } finally {
    await world.close();
    await postgres.close();
  }
}
