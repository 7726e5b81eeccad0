// The queue as its users meet it: the built command line and the stdio MCP server.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../support/harness.ts';
import { connectMcp } from '../support/mcp.ts';
import { say, shell, stall, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { createRepository, git, startWorker } from './fleet.ts';

let world;
const task = (...args) => world.cli(['task', ...args]);
const taskJson = (...args) => world.json(['task', ...args]);
const puller = (name, options) => connectMcp(world, { name, args: ['--tools', 'queue'], ...options });

beforeAll(async () => {
  world = await createWorld({ DSH_MCP_TOKEN: 'made-up-queue-token' });
});
afterAll(() => world.close());

describe('the task commands', () => {
  test('publish, claim, complete and wait carry a task and its result', async () => {
    expect((await task('claim', '--json')).stdout).toBe('null');
    const { id } = await world.json(['task', 'publish', '--stdin'], { input: '\uFEFF整理\r\n日志\r\n' });
    const waiting = task('wait', id);
    const claim = await taskJson('claim', '--lease', '10m', '--worker', 'me');
    expect(claim).toMatchObject({ id, task: '整理\n日志', lease: expect.any(String) });
    expect((await task('list', 'claimed')).stdout).toBe(`claimed  ${id}  整理 日志  [me]`);
    expect((await task('complete', id, 'all', 'done', '--lease', claim.lease)).exitCode).toBe(0);
    expect(await waiting).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/--- result ---\nall done$/),
    });
  });

  test('a wait fails when it runs out or the task does, and bad input is a usage error', async () => {
    const { id } = await taskJson('publish', 'doomed', '--queue', 'exits');
    expect((await task('wait', id, '--timeout', '10ms')).exitCode).toBe(1);
    await task('complete', id, '--status', 'error');
    expect((await task('wait', id)).exitCode).toBe(1);
    const misuses = [
      ['wait', 't-none'],
      ['publish', ' '],
      ['claim', '--lease', '0'],
      ['status', 'bored', '--job', 'j'],
    ];
    for (const args of misuses) expect((await task(...args)).exitCode, args.join(' ')).toBe(2);
  });

  test('a claim and its waiter survive the death of the daemon', async () => {
    const { id } = await taskJson('publish', 'sturdy', '--queue', 'crash');
    await task('claim', '--queue', 'crash');
    const waiting = taskJson('wait', id);
    process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
    await task('complete', id, 'kept');
    expect(await waiting).toMatchObject({ result: 'kept' });
  });

  test('status takes aliases, and follows a settings file as Windows saves it', async () => {
    const settings = join(world.foremanHome, 'status.ini');
    mkdirSync(world.foremanHome, { recursive: true });
    writeFileSync(
      settings,
      '\uFEFF; 设置\r\n[status]\r\nenabled = start, Finish ; few\r\n[Limits]\r\nMAX_MESSAGE_CHARS=4\r\n',
    );
    const report = async (...args) => (await taskJson('status', ...args, '--job', 'J1')).outcome;
    expect([await report('start', '-m', 'abcdefg'), await report('need-input')]).toEqual([
      'stored',
      'disabled',
    ]);
    expect((await task('jobs')).stdout).toBe('started  J1  abc…');
    writeFileSync(settings, '[limits]\nmax_chars=4\n');
    expect((await task('config')).stderr).toMatch(/status\.ini: limits has an unknown key "max_chars"/);
    rmSync(settings);
    expect([await report('finish'), await report('progress')]).toEqual(['stored', 'late']);
  });
});

describe('mcp --tools queue', () => {
  test("lists a puller's tools, and remembers who connected", async () => {
    const { client, tool } = await puller('rmcp');
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(
      expect.arrayContaining(
        'task_publish task_claim task_complete task_list connector_status dsh_ask dsh_cli_info status_report'.split(
          ' ',
        ),
      ),
    );
    expect(names).not.toContain('dsh_send');
    expect((await tool('connector_status')).text).toMatch(/rmcp 1\.0\.0 \(stdio\).*handshakes: 1/);
    expect((await tool('dsh_cli_info')).text).toContain(`executable: ${world.env.DSH_BIN}\nexit code: 0`);
  });

  test('a client that passes only the id cannot complete a task after its lease has lapsed', async () => {
    const [slow, quick] = await Promise.all([puller('slow'), puller('quick')]);
    const blocked = slow.tool('task_claim', { queue: 'ids', lease: '200ms', wait: '40s' });
    const id = (await quick.tool('task_publish', { task: 'race', queue: 'ids' })).text.replace(
      'published ',
      '',
    );
    expect((await blocked).text).toMatch(new RegExp(`^task id: ${id}\nsource: mcp\n.*\n--- task ---\nrace$`));
    expect((await quick.tool('task_claim', { queue: 'ids', wait: '40s' })).text).toContain(id);
    expect(await slow.tool('task_complete', { id, result: 'stale' })).toMatchObject({ isError: true });
    expect(await quick.tool('task_complete', { id, result: 'fresh' })).toMatchObject({ isError: false });
    expect((await slow.tool('task_wait', { id })).text).toContain('fresh');
    expect((await slow.tool('task_claim', { queue: 'ids' })).text).toBe('no pending task');
  });

  test("dsh_ask answers in dsh-ai-bridge's format, and goes on in the folder's last session", async () => {
    world.model.on('first ask', shell('echo "[$DSH_MCP_TOKEN]"'), ({ last }) => say(`Saw ${last.trim()}`));
    const { tool } = await puller('asker', { cwd: world.project() });
    const { text } = await tool('dsh_ask', { task: 'first ask' });
    expect(text).toMatch(/^Saw \[\]\n---\nsessionId: \S+\ntool calls: 1\nduration: [\d.]+s, exit code: 0$/);
    const session = /sessionId: \S+/.exec(text)[0];
    expect((await tool('dsh_ask', { task: 'second ask' })).text).toContain(session);
    expect((await tool('dsh_ask', { task: 'third ask', newSession: true })).text).not.toContain(session);
  });

  test('a slow dsh_ask gives a taskId to wait for or cancel, and one past its deadline is an error', async () => {
    world.model.on('slow ask', stall);
    const { tool } = await puller('asker', { cwd: world.project() });
    const { status, taskId } = JSON.parse((await tool('dsh_ask', { task: 'slow ask', waitMs: 50 })).text);
    expect(status).toBe('running');
    expect((await tool('dsh_wait', { taskId, waitMs: 10 })).text).toContain('still running');
    expect((await tool('dsh_cancel', { taskId })).text).toContain('cancelled');
    expect(await tool('dsh_ask', { task: 'slow ask', timeoutMs: 300 })).toMatchObject({ isError: true });
  });
});

test('push sends each change of phase once, across a crash, into a session that can only read', async () => {
  const cwd = world.project();
  const push = (...args) => world.cli(['task', 'push', '--job', 'P1', ...args], { cwd });
  expect(await push('--once')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Push is off') });
  const { session_id } = JSON.parse((await push('--create-session', '--once', '--json')).stdout);

  const killed = Promise.withResolvers();
  world.model.on('工作开始 · job=P1', () => killed.promise.then(() => write('pushed.txt', 'x')));
  for (const state of ['received', 'start', 'progress']) await task('status', state, '--job', 'P1');
  expect((await push('--dry-run')).stdout).toBe('[豆包状态] 工作开始 · job=P1');
  const pushing = push('--session', session_id);
  await eventually(() => world.model.requestsWith('job=P1').length);
  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  killed.resolve();
  await task('status', 'done', '--job', 'P1', '-m', 'ready');
  await eventually(async () => (await push('--dry-run')).stdout === 'nothing to push');
  pushing.kill('SIGTERM');
  await pushing;

  expect(
    world.model
      .requestsWith('job=P1')
      .at(-1)
      .text.match(/\[豆包状态\].*/g),
  ).toEqual(['[豆包状态] 工作开始 · job=P1', '[豆包状态] 已完成 · job=P1 · ready']);
  expect(readdirSync(cwd)).toEqual([]);
});

test('a worker on the same machine needs neither Postgres nor a remote, and its tokens are counted once', async () => {
  const cwd = await (await createRepository(world, { 'a.txt': 'a' })).clone();
  await git(world, cwd, 'remote', 'remove', 'origin');
  await startWorker(world, 'here', '--repo', cwd);
  const tokens = async () => (await world.json(['usage'])).total.output;
  const before = await tokens();
  const { state, usage } = await world.json(['run', 'stay close', '--queue', 'default'], { cwd });
  expect([state, (await tokens()) - before]).toEqual(['completed', usage.outputTokens]);
});
