// Many callers at once, and many runs in a row. Memory and handles are read from /proc, so this needs Linux.
import { readdirSync, readFileSync } from 'node:fs';
import { processesOf } from '../test/faults/processes.ts';
import { connectMcp } from '../test/support/mcp.ts';
import { say, stall } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';
import { timed } from './support/big-project.ts';

const CALLERS = 50;
const RUNS = Number(process.env.RUNS ?? 1000);
const LANES = 2;

const megabytes = (pid, field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
const handles = (pid) => readdirSync(`/proc/${pid}/fd`).length;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function coldCrowd(world) {
  world.model.on('Caller number', ({ text }) => say(/Caller number \d+/.exec(text)[0]));
  const tasks = Array.from({ length: CALLERS }, (_, n) => `Caller number ${n}`);
  let results;
  const time = await timed(async () => {
    results = await Promise.all(tasks.map((task) => world.json(['run', task], { cwd: world.project() })));
  });
  const count = (words) => processesOf(world).filter(({ command }) => command.includes(words)).length;
  const own = results.filter(({ ok, final_text }, n) => ok && final_text === tasks[n]).length;
  const crowd = `${CALLERS} callers at once from a cold start`;
  return [
    { name: `${crowd}: own results`, value: own, unit: '', target: { atLeast: CALLERS } },
    { name: `${crowd}: daemons`, value: count('daemon run'), unit: '', target: { atMost: 1 } },
    { name: `${crowd}: hosts`, value: count('--no-open'), unit: '', target: { atMost: 1 } },
    { name: `${crowd}: until the last result`, value: time / 1000, unit: 's' },
  ];
}

async function longHaul(world) {
  const cwd = world.project({ 'README.md': '# Sample\n' });
  // One run that never ends keeps the host from ever being idle, and so from being replaced.
  world.model.on('Stay busy', stall);
  await world.json(['send', 'Stay busy', '--no-progress', '0'], { cwd: world.project() });
  const { pid, hosts } = await world.json(['daemon', 'status']);
  const { tool } = await connectMcp(world, { cwd });

  const samples = [];
  let started = 0;
  async function lane() {
    while (started++ < RUNS) {
      const time = await timed(async () => {
        const { text } = await tool('dsh_send', { message: 'Say hello' });
        if (!text.includes('Done.')) throw new Error(text);
      });
      // The stand-in model would otherwise keep every request.
      world.model.requests.length = 0;
      const [host, daemonHandles, hostHandles] = [
        megabytes(hosts[0].pid, 'VmRSS'),
        handles(pid),
        handles(hosts[0].pid),
      ];
      samples.push({ time, host, daemonHandles, hostHandles });
      if (process.env.TRACE && samples.length % 50 === 0)
        console.error(samples.length, samples.at(-1), megabytes(pid, 'VmRSS'));
    }
  }
  await Promise.all(Array.from({ length: LANES }, lane));

  // The first tenth is spent warming up.
  const tenth = (n, key) =>
    median(samples.slice((RUNS * (n - 1)) / 10, (RUNS * n) / 10).map((sample) => sample[key]));
  const over = `Over ${RUNS.toLocaleString('en')} runs with the host never idle`;
  const growth = (name, key, unit, atMost) => {
    const [early, late] = [tenth(2, key), tenth(10, key)];
    return {
      name: `${over}: ${name}, last tenth against second`,
      value: unit === 'x' ? late / early : late - early,
      unit,
      target: { atMost },
      detail: `${Math.round(late)} against ${Math.round(early)}`,
    };
  };
  return [
    {
      name: `${over}: the daemon's peak memory`,
      value: megabytes(pid, 'VmHWM'),
      unit: 'MB',
      target: { atMost: 150 },
    },
    growth("the daemon's handles", 'daemonHandles', 'more', 0),
    growth("the host's handles", 'hostHandles', 'more', 2 * LANES),
    growth("the host's memory in MB", 'host', 'x', 1.25),
    growth('ms for a run', 'time', 'x', 1.25),
  ];
}

export async function measure() {
  if (process.platform !== 'linux') return [{ name: 'Not measured: this needs Linux', value: 0, unit: '' }];
  const rows = [];
  for (const trial of process.env.TRACE ? [longHaul] : [coldCrowd, longHaul]) {
    const world = await createWorld();
    rows.push(...(await trial(world).finally(() => world.close())));
  }
  return rows;
}
