// The refusals of docs/limits.md, each far past its limit, under a cap on memory and time.
import { once } from 'node:events';
import { truncateSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toForemanError } from '../../src/shared/errors.ts';
import { connectToDaemon } from '../../src/shared/handshake.ts';
import { daemonAddress } from '../../src/shared/sockets.ts';
import { connectMcp } from '../support/mcp.ts';
import { writeFiles } from '../support/scratch.ts';
import { stall } from '../support/scripted-model.ts';
import { CAPPED, cappedWorld } from './capped.ts';

const world = cappedWorld();
const MIB = 2 ** 20;
// Each takes well under a second. This only tells a refusal from a hang on a busy machine.
const TIME_CAP_MS = 30_000;

const repeated = (flag, times) => Array.from({ length: times }, (_, n) => [flag, `value ${n}`]).flat();
const stdin = (text) => ({ input: text });
const endless = () => ({
  input: Readable.from(
    (function* () {
      for (;;) yield Buffer.alloc(MIB, 'x');
    })(),
  ),
});
const file = (name, text) => ({ cwd: world.project({ [name]: text }) });
function hugeFile(name, folder = world.project()) {
  truncateSync(join(writeFiles(folder, { [name]: '' }), name), 2048 * MIB);
  return { cwd: folder };
}
const aliasBomb = [
  'a0: &a0 [x, x]',
  ...Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`),
].join('\n');
const manyTasks = JSON.stringify({
  tasks: Array.from({ length: 101 }, (_, n) => ({ id: `t${n}`, message: 'a' })),
});

test.for([
  ['endless standard input', ['run', '--stdin'], /over 32 MiB/, endless],
  ['a long task', ['run', '--stdin'], /4,000,000 characters/, () => stdin('x'.repeat(30 * MIB))],
  ['many checks', ['run', 'a', ...repeated('--check', 21)], /at most 20/],
  ['a long check', ['run', 'a', '--check', 'x'.repeat(8001)], /8,000 characters/],
  ['many requirements', ['run', 'a', ...repeated('--require', 101)], /at most 100/],
  ['many globs', ['run', 'a', ...repeated('--scope', 101)], /at most 100/],
  ['many repairs', ['run', 'a', '--repair', '11'], /10/],
  ['many attempts', ['run', 'a', '--best-of', '17'], /16/],
  ['a long duration', ['run', 'a', '--timeout', '25d'], /at most 24d/],
  ['a long list', ['runs', '--limit', '10001'], /10000/],
  ['deep delegation', ['run', 'a'], /delegations deep/, () => ({ env: { DSH_FOREMAN_DEPTH: '2' } })],
  [
    'deep answers',
    ['answer', 'run-1', '--stdin'],
    /must be an object/,
    () => stdin(`${'['.repeat(1e5)}${']'.repeat(1e5)}`),
  ],
  ['millions of answers', ['answer', 'run-1', '--stdin'], /100 items/, () => stdin(`[${'0,'.repeat(4e6)}0]`)],
  [
    'a long queue task',
    ['task', 'publish', '--stdin'],
    /1,000,000 characters/,
    () => stdin('x'.repeat(30 * MIB)),
  ],
  ['a huge batch file', ['batch', 'b'], /at most 16 MiB/, () => hugeFile('b')],
  ['a batch of many tasks', ['batch', 'b'], /at most 100/, () => file('b', manyTasks)],
  [
    'a batch of endless YAML items',
    ['batch', 'b'],
    /b has more than/,
    () => file('b', '- a\n'.repeat(4 * MIB)),
  ],
  [
    'a batch of endless JSON items',
    ['batch', 'b'],
    /b has more than/,
    () => file('b', `[${'{},'.repeat(5 * MIB)}]`),
  ],
  [
    'a batch of endless mistakes',
    ['batch', 'b'],
    /b.* it must be an object/,
    () => file('b', 'a '.repeat(8 * MIB)),
  ],
  ['a deep batch', ['batch', 'b'], /b is n/, () => file('b', `${'['.repeat(20_000)}${']'.repeat(20_000)}`)],
  ['a batch whose aliases multiply', ['batch', 'b'], /b is neither.*alias/, () => file('b', aliasBomb)],
  ['huge settings', ['run', 'a'], /at most 256 KiB/, () => hugeFile('.dsh-foreman.json')],
  [
    'deep settings',
    ['run', 'a'],
    /foreman\.json.* more than 100 deep/,
    () => file('.dsh-foreman.json', '['.repeat(200_000)),
  ],
  [
    'a huge client config',
    ['setup', '--client', 'codex', '--dry-run'],
    /limit of 64 MB/,
    () => hugeFile('config.toml', join(world.home, '.codex')),
  ],
])('%s is refused, and the limit is named', async ([, args, message, prepare]) => {
  const { env, ...options } = prepare?.() ?? {};
  const { stdout, stderr, exitCode } = await world.cli([...args, '--json'], {
    cwd: world.project(),
    timeout: TIME_CAP_MS,
    env: { ...CAPPED, ...env },
    ...options,
  });
  expect(stdout, stderr.slice(0, 500)).toMatch(message);
  expect([1, 2]).toContain(exitCode);
  expect((await world.json(['daemon', 'status'])).pid).toBe(world.daemonPid);
});

test('over MCP, a task past the limit is refused and the server goes on', async () => {
  const { tool } = await connectMcp(world, { cwd: world.project(), env: CAPPED });
  expect((await tool('dsh_send', { message: 'x'.repeat(20 * MIB) })).text).toContain('4,000,000 characters');
  expect((await tool('dsh_send', { message: 'a', checks: Array(2e6).fill(0) })).text).toContain('at most 20');
  expect((await tool('dsh_list_runs')).isError).toBe(false);
});

test('an MCP message that never ends closes the server', async () => {
  const { exitCode, timedOut } = await world.cli(['mcp'], {
    ...endless(),
    env: CAPPED,
    timeout: TIME_CAP_MS,
  });
  expect({ exitCode, timedOut }).toEqual({ exitCode: 0, timedOut: false });
});

test('the 501st unfinished run is refused, and the others are kept', async () => {
  world.model.on('Hold the session', stall);
  const { session_id } = await world.json(['send', 'Hold the session'], { cwd: world.project() });
  const { tool } = await connectMcp(world, { cwd: world.project() });
  const send = () => tool('dsh_send', { message: 'Next', session_id, mode: 'followup', wait: false });
  for (let runs = 1; runs < 500; runs += 1) await send();

  expect((await send()).text).toContain('500 runs are unfinished');
  expect(await world.json(['daemon', 'status'])).toMatchObject({ pid: world.daemonPid, active_runs: 500 });
});

test('a caller gives up on a daemon that says nothing for 30 seconds', async () => {
  const home = world.project();
  const server = createServer().listen(daemonAddress(home, {}));
  onTestFinished(() => void (server.close(), vi.useRealTimers()));
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  const connecting = connectToDaemon(home);
  const [socket] = await once(server, 'connection');
  await once(socket, 'data');
  vi.advanceTimersByTime(30_000);
  await expect(connecting).rejects.toThrow(/has not answered for 30s/);
});

test('a database that can grow no more is reported as a full disk, with the next step', async () => {
  const write = async () =>
    new DatabaseSync(':memory:').exec('PRAGMA max_page_count = 1; CREATE TABLE t (a)');
  expect(await write().catch(toForemanError)).toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('Free some space'),
  });
});
