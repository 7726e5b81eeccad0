import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gate, sleepers } from '../test/support/delegation.ts';
import { eventually } from '../test/support/harness.ts';
import { connectMcp, runIdIn } from '../test/support/mcp.ts';
import { say, shell } from '../test/support/scripted-model.ts';
import { cliPath, createWorld } from '../test/support/world.ts';
import { sideBySide, timed } from './support/big-project.ts';
import { ms } from './support/figures.ts';

async function trivialTask(world) {
  const cwd = world.project({ 'README.md': '# Sample\n' });
  const { tool } = await connectMcp(world, { cwd });
  const works = [
    () => world.exec(world.env.DSH_BIN, ['--profile', 'headless', 'Say hello'], { cwd, reject: true }),
    () => world.cli(['run', 'Say hello'], { cwd, reject: true }),
    () => tool('dsh_send', { message: 'Say hello' }),
  ];
  const first = await timed(works[1]);
  await sideBySide(3, ...works);
  const [cold, cli, mcp] = await sideBySide(15, ...works);
  const row = (face, time, atLeast) => ({
    name: `Trivial task by ${face}, warm, against cold headless Harness`,
    value: cold / time,
    unit: 'x',
    target: { atLeast },
    detail: `${ms(time)} against ${ms(cold)}`,
  });
  return [
    row('CLI', cli, 4),
    row('MCP', mcp, 6),
    { name: 'The first task, which starts the daemon and Harness', value: first, unit: 'ms' },
  ];
}

async function serverStart(world) {
  const request = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
  const clientInfo = { name: 'bench', version: '1' };
  let server;
  async function untilToolList() {
    server = world.exec(process.execPath, [cliPath, 'mcp'], { stdin: 'pipe', buffer: false });
    server.stdin.write(
      request(1, 'initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo }),
    );
    await once(server.stdout, 'data');
    server.stdin.write(request(undefined, 'notifications/initialized') + request(2, 'tools/list'));
    await once(server.stdout, 'data');
  }
  async function close() {
    server.stdin.end();
    await server;
  }
  const [ours, , bare] = await sideBySide(31, untilToolList, close, () =>
    world.exec(process.execPath, ['-e', '0']),
  );
  const detail = `${ms(ours)} against ${ms(bare)}`;
  return {
    name: 'MCP server, start to tool list, against `node -e 0`',
    value: ours / bare,
    unit: 'x',
    target: { atMost: 4 },
    detail,
  };
}

async function quietToResult(world, { tool }) {
  const delays = [];
  for (let round = 0; round < 60; round += 1) {
    const hold = gate(say('Done.'));
    world.model.on(`Round ${round}.`, hold.step);
    const result = tool('dsh_send', { message: `Round ${round}.` });
    await hold.reached;
    delays.push(await timed(() => (hold.open(), result)));
  }
  delays.sort((a, b) => a - b);
  return {
    name: "From the model's last reply to the waiter's result, 95th percentile",
    value: delays[56],
    unit: 'ms',
    target: { atMost: 100 },
    detail: `median ${ms(delays[30])}; includes Harness ending its turn`,
  };
}

async function cancelToGone(world, { tool }) {
  const stubborn = 'trap "" TERM; setsid sleep 7100 & sleep 7100';
  world.model.on('Resist', shell(stubborn, { run_in_background: true }), shell(stubborn));
  const times = [];
  for (let round = 0; round < 5; round += 1) {
    const run_id = runIdIn((await tool('dsh_send', { message: 'Resist', wait: false })).text);
    await eventually(() => sleepers(7100) === 4);
    times.push(
      await timed(() =>
        Promise.all([tool('dsh_cancel', { run_id }), eventually(() => sleepers(7100) === 0)]),
      ),
    );
  }
  const detail = 'worst of 5; a command and a job that ignore SIGTERM and have left their process group';
  return {
    name: 'From cancel to every process gone',
    value: Math.max(...times),
    unit: 'ms',
    target: { atMost: 2000 },
    detail,
  };
}

/** Polling would show as reads and writes by the daemon or the waiter while nothing happens. */
async function activityWhileWaiting(world) {
  const hold = gate(say('Done.'));
  world.model.on('Think for long', hold.step);
  const waiter = world.cli(['run', 'Think for long'], { cwd: world.project() });
  await hold.reached;
  const { pid } = await world.json(['daemon', 'status']);
  const bytesMoved = () =>
    [pid, waiter.pid].reduce(
      (sum, id) => sum + Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${id}/io`, 'utf8'))[1]),
      0,
    );
  await sleep(500);
  const before = bytesMoved();
  await sleep(5000);
  const value = bytesMoved() - before;
  hold.open();
  await waiter;
  const detail = "a garbage collection wakes Node's loop with 8 bytes; one message would be over 100";
  return {
    name: 'Bytes written by the daemon and a waiter in 5 s of waiting',
    value,
    unit: 'bytes',
    target: { atMost: 100 },
    detail,
  };
}

export async function measure() {
  const world = await createWorld();
  try {
    const rows = [...(await trivialTask(world)), await serverStart(world)];
    const mcp = await connectMcp(world, { cwd: world.project() });
    rows.push(await quietToResult(world, mcp), await cancelToGone(world, mcp));
    if (process.platform === 'linux') rows.push(await activityWhileWaiting(world));
    return rows;
  } finally {
    await world.close();
  }
}
