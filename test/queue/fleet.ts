// Machines for the tests and the benchmark of a fleet: each a world of its own, all on one queue and one model.
import { join } from 'node:path';
import { eventually } from '../support/harness.ts';
import { writeFiles } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

export async function git(world, cwd, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  return (await world.exec('git', [...identity, ...args], { cwd, reject: true })).stdout;
}

/** A bare repository that holds `files`, and a function that makes clones of it. */
export async function createRepository(world, files) {
  const first = writeFiles(world.project(), files);
  const origin = join(world.project(), 'app.git');
  for (const args of [
    ['init', '-b', 'main'],
    ['add', '.'],
    ['commit', '-m', 'Start'],
    ['clone', '--bare', '.', origin],
  ]) {
    await git(world, first, ...args);
  }
  async function clone(...options) {
    const folder = world.project();
    await git(world, folder, 'clone', ...options, origin, '.');
    return folder;
  }
  return { origin, clone };
}

/** Another machine, with a home of its own, on the sender's queue and model. */
export async function createMachine(sender) {
  const { DSH_FOREMAN_QUEUE_URL, DEEPSEEK_BASE_URL } = sender.env;
  const machine = await createWorld({ DSH_FOREMAN_QUEUE_URL, DEEPSEEK_BASE_URL });
  sender.onClose(() => machine.close());
  return machine;
}

/** Resolves once the worker is taking tasks. */
export async function startWorker(machine, name, ...args) {
  const child = machine.cli(['worker', '--name', name, ...args]);
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const stop = (signal = 'SIGTERM') => (child.kill(signal), child);
  machine.onClose(stop);
  await eventually(() => log.includes('\n'));
  if (!log.includes('is taking runs')) throw new Error(log);
  return { name, machine, stop, log: () => log };
}
