// Many callers at once, and many runs in a row. Memory and handles are read from /proc, so this needs Linux.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { processesOf } from '../test/faults/processes.ts';
import { eventually } from '../test/support/harness.ts';
import { connectMcp } from '../test/support/mcp.ts';
import { say, stall } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';
import { timed } from './support/big-project.ts';

const CALLERS = 50;
const RUNS = 1000;
const REPLY_KB = 50;
const MS_PER_TICK = 10;

const proc = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
const peakMegabytes = (pid) => Number(/VmHWM:\s*(\d+)/.exec(proc(pid, 'status'))[1]) / 1024;
const handles = (pid) => readdirSync(`/proc/${pid}/fd`).length;

function cpuMs(pid) {
  const [user, system] = proc(pid, 'stat').split(') ')[1].split(' ').slice(11).map(Number);
  return (user + system) * MS_PER_TICK;
}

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

/** Starts the host with a probe in it, and one run that never ends, so that it is never idle and never replaced. */
async function busyHost(world) {
  const [patch, file] = ['probe.yml', 'heap'].map((name) => join(world.scratch, name));
  // Harness takes any module inside our package for the plugin itself.
  const copy = join(world.scratch, 'heap-probe.mjs');
  copyFileSync(new URL('support/heap-probe.mjs', import.meta.url), copy);
  const probe = { id: 'heap-probe', name: pathToFileURL(copy).href, config: { file } };
  writeFileSync(patch, JSON.stringify([{ insert: [probe] }]));
  world.model.on('Stay busy', stall);
  await world.cli(['send', 'Stay busy', '--no-progress', '0'], {
    cwd: world.project(),
    env: { DSH_FOREMAN_PATCHES: patch },
    reject: true,
  });
  const { pid, hosts } = await world.json(['daemon', 'status']);
  function liveBytes() {
    writeFileSync(file, '');
    process.kill(hosts[0].pid, 'SIGUSR2');
    return eventually(() => Number(readFileSync(file, 'utf8')));
  }
  return { daemon: pid, host: hosts[0].pid, liveBytes };
}

async function longHaul(world) {
  const { daemon, host, liveBytes } = await busyHost(world);
  const { tool } = await connectMcp(world, { cwd: world.project({ 'README.md': '# Sample\n' }) });
  world.model.on('Say a lot', say(`Done. ${'word '.repeat(REPLY_KB * 200)}`));

  /** Sends some tenths of the runs, and reads the processes when those have ended. */
  async function tenths(count) {
    const runs = (RUNS * count) / 10;
    const cpuBefore = cpuMs(daemon) + cpuMs(host);
    let started = 0;
    async function lane() {
      while (started++ < runs) {
        const { text } = await tool('dsh_send', { message: 'Say a lot' });
        if (!text.includes('Done.')) throw new Error(text);
        // The scripted model would otherwise keep every request.
        world.model.requests.length = 0;
      }
    }
    const ms = (await timed(() => Promise.all([lane(), lane()]))) / runs;
    const cpu = (cpuMs(daemon) + cpuMs(host) - cpuBefore) / runs;
    return { ms, cpu, live: await liveBytes(), daemonHandles: handles(daemon), hostHandles: handles(host) };
  }
  const [, early, , late] = [await tenths(1), await tenths(1), await tenths(7), await tenths(1)];

  const row = (name, value, unit, atMost, detail) => ({
    name: `${RUNS.toLocaleString('en')} runs, host never idle: ${name}`,
    value,
    unit,
    target: atMost === undefined ? undefined : { atMost },
    detail,
  });
  const change = (key, scale = 1) =>
    `${Math.round(early[key] / scale)} in the second tenth, ${Math.round(late[key] / scale)} in the last`;
  return [
    row("the daemon's peak memory", peakMegabytes(daemon), 'MB', 150),
    row(
      "growth in the daemon's handles",
      late.daemonHandles - early.daemonHandles,
      '',
      0,
      change('daemonHandles'),
    ),
    row("the host's peak memory", peakMegabytes(host), 'MB', 1024),
    // Its connections to the model come and go.
    row("growth in the host's handles", late.hostHandles - early.hostHandles, '', 5, change('hostHandles')),
    row(
      `heap that the host keeps for each run with a ${REPLY_KB} KB reply`,
      (late.live - early.live) / (0.8 * RUNS) / 1024,
      'KB',
      REPLY_KB / 2,
      `MB: ${change('live', 2 ** 20)}`,
    ),
    row(
      'growth in CPU time for a run',
      late.cpu / early.cpu,
      'x',
      1.25,
      `CPU ms: ${change('cpu')}; elapsed ms: ${change('ms')}`,
    ),
  ];
}

export async function measure() {
  if (process.platform !== 'linux') return [{ name: 'Not measured: this needs Linux', value: 0, unit: '' }];
  const rows = [];
  for (const trial of [coldCrowd, longHaul]) {
    const world = await createWorld();
    rows.push(...(await trial(world).finally(() => world.close())));
  }
  return rows;
}
