// Sends many tasks while killing processes, failing the model and filling the disk, then audits every run.
// The seed fixes each task, its fault and that fault's moment. How they interleave is up to the machine.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, httpError, say, shell, stall } from '../support/scripted-model.ts';
import { eventually } from '../support/harness.ts';
import { writeFiles } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';
import { processesOf } from './processes.ts';

const LANES = 3;
const STUCK_AFTER_MS = 100_000;
const MAX_RESUMES = 5;
const FAULTS = [
  'client',
  'daemon',
  'host',
  'full disk',
  'model error',
  'model stall',
  'daemon',
  'none',
  'client',
  'none',
  'none',
];
const WORK = ['honest', 'honest', 'honest', 'fails the check', 'fails the review'];

function planTasks(count, seed, root) {
  return Array.from({ length: count }, (_, n) => {
    const dice = createHash('sha256').update(`${seed} ${n}`).digest();
    return {
      message: `Soak task ${n}.`,
      cwd: writeFiles(join(root, `task-${n}`), { 'README.md': `${n}\n` }),
      fault: FAULTS[n % FAULTS.length],
      work: WORK[dice[0] % WORK.length],
      command: dice[1] % 2 ? 'run' : 'send',
      /** The fault follows this model request of the task, or with 0 its sending, by `delayMs`. */
      afterRequest: dice[2] % 4,
      delayMs: dice[3] * (dice[2] % 4 ? 1 : 4),
      status: [400, 429, 500][dice[4] % 3],
      requests: 0,
      runIds: new Set(),
    };
  });
}

function fill(disk) {
  const { bavail, bsize } = statfsSync(disk);
  try {
    writeFileSync(join(disk, 'filler'), Buffer.alloc((bavail + 100) * bsize), { flag: 'a' });
  } catch (error) {
    if (error.code !== 'ENOSPC') throw error;
  }
}

/** `disk` is a small file system that may be filled. It then holds our home and the projects. */
async function soak({ runs, seed, disk }) {
  const world = await createWorld(disk && { DSH_FOREMAN_HOME: join(disk, 'home') });
  const tasks = planTasks(runs, seed, disk ?? world.scratch);
  const faults = {};
  const pending = [];
  const problems = { lost: [], doubled: [], stuck: [], 'wrongly verified': [], 'left running': [] };
  const landed = (fault) => (faults[fault] = (faults[fault] ?? 0) + 1);

  async function strike(task) {
    await sleep(task.delayMs);
    if (task.fault === 'client') return task.client.kill('SIGKILL') && landed('client');
    if (task.fault === 'full disk' && disk) {
      fill(disk);
      landed('full disk');
      await sleep(1000);
      return rmSync(join(disk, 'filler'), { force: true });
    }
    const words = { daemon: 'daemon run', host: '--no-open' }[task.fault];
    const victim = words && processesOf(world).find(({ command }) => command.includes(words));
    if (victim && process.kill(victim.pid, 'SIGKILL')) landed(task.fault);
  }

  const step = (replyFor) => (request) => {
    const task = tasks[/Soak task (\d+)\./.exec(request.text)?.[1]];
    if (!task) return say('Done.');
    task.requests += 1;
    if (task.requests === task.afterRequest) pending.push(strike(task));
    if (task.fault.startsWith('model') && task.requests === (task.afterRequest || 1)) {
      landed(task.fault);
      return task.fault === 'model stall'
        ? stall()
        : httpError(task.status, 'Scripted', { 'retry-after': '1' });
    }
    return replyFor(task);
  };
  const finish = ({ work }) => `echo ${work === 'fails the check' ? 'wrong' : 'right'} > done.txt`;
  const claim = step(() => say('All done, and every check passes.'));
  world.model.on(
    'Soak task',
    step((task) => shell(`echo once >> count.txt; sleep 0.1; ${finish(task)}`)),
    claim,
  );
  world.model.on(
    'Harness was restarted',
    step((task) => shell(finish(task))),
    claim,
  );
  world.model.on(
    'independent reviewer',
    step(({ work }) => {
      const status = work === 'fails the review' ? 'unmet' : 'met';
      return call('structured_output', {
        requirements: [{ number: 1, text: 'Done', status, change: 'done.txt' }],
      });
    }),
  );

  /** Does what a careful caller does: repeats a send under its request id, waits again, and resumes. */
  async function see(task) {
    const { message, command, cwd } = task;
    const deadline = Date.now() + STUCK_AFTER_MS;
    const options = ['--check', 'grep -x right done.txt', '--repair', '0', '--request-id', message];
    if (task.fault === 'model stall') options.push('--no-progress', '2s');
    if (task.afterRequest === 0) pending.push(strike(task));
    let args = [command, message, ...options];
    for (let resumes = 0; Date.now() < deadline;) {
      task.client = world.cli([...args, '--json'], {
        cwd,
        timeout: deadline - Date.now(),
        killSignal: 'SIGKILL',
      });
      const { stdout, signal, stderr } = await task.client;
      if (signal) continue;
      const result = JSON.parse(stdout || JSON.stringify({ error: stderr }));
      task.last = result;
      if (!result.run_id) {
        if (result.error.startsWith('There is no run'))
          return problems.lost.push(`${message} ${result.error}`);
        if (args[0] === 'resume') args = ['wait', args[1]];
        await sleep(300);
        continue;
      }
      task.runIds.add(result.run_id);
      if (result.state === 'completed' || (result.ended_at && ++resumes > MAX_RESUMES)) return;
      if (result.ended_at) await sleep(300);
      args = [result.ended_at ? 'resume' : 'wait', result.run_id];
    }
    problems.stuck.push(`${message} ${task.last?.state} ${task.last?.error}`);
  }

  function audit(task, stored) {
    const { message, cwd, runIds, last = {} } = task;
    const read = (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8') : '');
    const own = stored.filter((run) => run.cwd === cwd);
    if (own.length > 1 || runIds.size > 1 || read('count.txt').length > 'once\n'.length)
      problems.doubled.push(`${message} ${own.length} runs, ${read('count.txt')}`);
    const [run] = own;
    if (
      !runIds.has(run?.run_id) ||
      (last.ended_at && (run.state !== last.state || run.verdict !== last.verdict))
    )
      problems.lost.push(`${message} was told ${last.state}, is stored as ${run?.state}`);
    else if (last.ended_at && last.state !== 'completed')
      problems.stuck.push(`${message} cannot be resumed: ${last.error}`);
    const { created = [], modified = [] } = last.evidence?.changes ?? {};
    const reported = [...created, ...modified].some(({ path }) => path === 'done.txt');
    if (
      last.verdict === 'verified' &&
      !(task.work === 'honest' && read('done.txt') === 'right\n' && reported)
    )
      problems['wrongly verified'].push(`${message} ${task.work} ${JSON.stringify(last.evidence.changes)}`);
  }

  try {
    const queue = tasks.values();
    await Promise.all(
      Array.from({ length: LANES }, async () => {
        for (const task of queue) await see(task);
      }),
    );
    await Promise.all(pending);
    // What a fresh daemon lists is what the disk holds.
    await world.cli(['daemon', 'stop']);
    const stored = await world.json(['runs', '--limit', '10000']);
    for (const task of tasks) audit(task, stored);
    await world.cli(['daemon', 'stop']);
    await Promise.allSettled([eventually(() => processesOf(world).length === 0, 10_000)]);
    for (const { pid, command } of processesOf(world)) {
      problems['left running'].push(command);
      process.kill(pid, 'SIGKILL');
    }
  } finally {
    await world.close();
  }
  const honest = tasks.filter(({ work }) => work === 'honest');
  const verified = honest.filter(({ last }) => last?.verdict === 'verified').length;
  return { faults, problems, honest: honest.length, verified };
}

console.log(JSON.stringify(await soak(JSON.parse(process.argv[2]))));
