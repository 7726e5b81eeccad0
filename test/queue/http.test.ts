import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { claudeCode } from '../support/clients.ts';
import { connectHttp, serveHttp } from '../support/faces.ts';
import { eventually } from '../support/harness.ts';
import { runIdIn } from '../support/mcp.ts';
import { call, write } from '../support/scripted-model.ts';
import { clientBin, createWorld } from '../support/world.ts';
import { createRepository } from './fleet.ts';

let world, origin, token;

const serve = (args, env) => serveHttp(world, args, env);

async function post(path, body, { headers, method = 'POST', base = origin } = {}) {
  const sent = request(base + path, { method, headers: { authorization: `Bearer ${token}`, ...headers } });
  sent.end(typeof body === 'string' ? body : JSON.stringify(body));
  const [response] = await once(sent, 'response');
  const answer = await text(response);
  return { status: response.statusCode, headers: response.headers, body: answer && JSON.parse(answer) };
}

const connect = (bearer = token, options) => connectHttp(world, origin, bearer, options);

const rpc = (method, id) => ({ jsonrpc: '2.0', id, method });
const createToken = async (...args) => (await world.json(['token', 'create', ...args])).token;

beforeAll(async () => {
  world = await createWorld();
  const server = await serve(['--allow-origin', 'https://app.example/', '--allow-host', 'Queue.Example']);
  origin = server.origin;
  token = /dshf_\S+/.exec(server.said)[0];
});
afterAll(() => world.close());

describe('the door', () => {
  test('is on loopback, and its token is shown once and stored only as a hash', async () => {
    expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:/);
    const again = await serve();
    expect(again.said).not.toContain('dshf_');
    expect((await post('/mcp', rpc('ping', 1), { base: again.origin })).status).toBe(200);
    expect((await again.stop()).exitCode).toBe(0);
    const files = readdirSync(world.foremanHome, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    expect(
      files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(token)),
    ).toEqual([]);
  });

  test('checks route, method, origin, token and body in that order', async () => {
    const wrong = { authorization: 'Bearer wrong' };
    const foreign = { ...wrong, origin: 'https://other.example' };
    expect((await post('/other', '{', { method: 'PUT', headers: foreign })).status).toBe(404);
    expect(await post('/mcp', '{', { method: 'PUT', headers: foreign })).toMatchObject({
      status: 405,
      headers: { allow: 'POST' },
    });
    expect((await post('/mcp', '{', { headers: foreign })).status).toBe(403);
    expect(await post('/tasks', '{', { headers: wrong })).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': 'Bearer' },
    });
    expect(await post('/mcp', '{')).toMatchObject({ status: 400, body: { error: { code: -32_700 } } });
  });

  test('admits only the hosts and origins that were allowed', async () => {
    const statusWith = async (headers) => (await post('/mcp', rpc('ping', 1), { headers })).status;
    expect(await statusWith({ host: 'other.example' })).toBe(403);
    expect(await statusWith({ origin: 'null' })).toBe(403);
    expect(await statusWith({ host: 'queue.example', origin: 'https://app.example' })).toBe(200);
  });

  test('limits the size of a body and the rate of each token', async () => {
    expect((await post('/tasks', { task: 'x'.repeat(3_000_000) })).status).toBe(413);
    const { origin: base } = await serve(['--rate-limit', '3'], { DSH_MCP_TOKEN: 'given' });
    expect((await post('/mcp', [rpc('ping', 1), rpc('ping', 2), rpc('ping', 3)], { base })).status).toBe(200);
    expect(await post('/mcp', rpc('ping', 4), { base })).toMatchObject({
      status: 429,
      headers: { 'retry-after': expect.any(String) },
    });
    expect(
      (await post('/mcp', rpc('ping', 1), { base, headers: { authorization: 'Bearer given' } })).status,
    ).toBe(200);
  });

  test('shuts on a revoked token at once', async () => {
    const headers = { authorization: `Bearer ${await createToken('brief')}` };
    expect((await post('/mcp', rpc('ping', 1), { headers })).status).toBe(200);
    await world.cli(['token', 'revoke', 'brief']);
    expect((await post('/mcp', rpc('ping', 1), { headers })).status).toBe(401);
  });

  test('names a port that is in use', async () => {
    expect((await world.cli(['serve', '--port', new URL(origin).port])).stderr).toContain('it is in use');
  });
});

describe('the queue', () => {
  test('POST /tasks publishes, once for each idempotency key', async () => {
    const publish = (task) => post('/tasks', { task }, { headers: { 'idempotency-key': 'k1' } });
    const { status, body } = await publish('from a hook');
    expect([status, Object.keys(body)]).toEqual([201, ['id', 'publishedAt', 'queueFile']]);
    expect((await publish('from a hook')).body.id).toBe(body.id);
    expect([(await publish('other')).status, (await publish(' ')).status]).toEqual([409, 400]);
    expect(await world.json(['task', 'claim'])).toMatchObject({ id: body.id, source: 'http' });
  });

  test('a client that sends no Accept header gets plain JSON, for batches too, and 202 for a notification', async () => {
    const { body } = await post('/mcp', [rpc('resources/list', 1), rpc('prompts/list', 2)]);
    expect(body.map(({ result }) => result)).toEqual([{ resources: [] }, { prompts: [] }]);
    expect((await post('/mcp', rpc('notifications/initialized'))).status).toBe(202);
  });

  test('two clients with one token are told apart when a lease lapses', async () => {
    const [slow, quick] = await Promise.all([connect(), connect()]);
    const { id } = (await post('/tasks', { task: 'race', queue: 'ids' })).body;
    await slow.tool('task_claim', { queue: 'ids', lease: '100ms' });
    expect(await quick.tool('task_claim', { queue: 'ids', wait: '40s' })).toContain(id);
    expect(await slow.tool('task_complete', { id })).toMatch(/^Error/);
    expect(await quick.tool('task_complete', { id })).toBe(`completed ${id} (ok)`);
    expect(await quick.tool('connector_status')).toMatch(/transport: http[^]*over-http 2 \(http\)/);
  });

  test('a blocked claim that its client gave up on takes nothing', async () => {
    const { tool } = await connect();
    await expect(tool('task_claim', { queue: 'left', wait: '40s' }, { timeout: 500 })).rejects.toThrow(
      'timed out',
    );
    const { id } = await world.json(['task', 'publish', 'later', '--queue', 'left']);
    expect(await world.json(['task', 'claim', '--queue', 'left'])).toMatchObject({ id, attempts: 1 });
  });

  test('the real Claude Code claims, reports on and completes a task, passing only its id', async () => {
    const { id } = (await post('/tasks', { task: 'for Claude', queue: 'claude' })).body;
    const claude = await claudeCode(world);
    claude.model.on(
      'pull a task',
      call('mcp__queue__task_claim', { queue: 'claude' }),
      call('mcp__queue__status_report', { job: id, state: 'progress', percent: 50 }),
      call('mcp__queue__task_complete', { id, result: 'pulled' }),
    );
    const queue = {
      type: 'http',
      url: `${origin}/mcp`,
      headers: { authorization: `Bearer ${token}` },
      alwaysLoad: true,
    };
    await claude.exec([
      '-p',
      'pull a task',
      '--mcp-config',
      JSON.stringify({ mcpServers: { queue } }),
      '--allowedTools',
      'mcp__queue',
    ]);
    expect(await world.json(['task', 'show', id])).toMatchObject({
      result: 'pulled',
      attempts: 1,
      progress: { state: 'done' },
    });
  });

  test('works on the protocol that has no handshake', async () => {
    const { client, tool } = await connect(token, { versionNegotiation: { mode: 'auto' } });
    expect(client.getNegotiatedProtocolVersion()).toMatch(/^2026/);
    const id = (await tool('task_publish', { task: 'new', queue: 'modern' })).replace('published ', '');
    await tool('task_claim', { queue: 'modern' });
    expect(await tool('task_complete', { id })).toBe(`completed ${id} (ok)`);
  });
});

describe('delegation', () => {
  test('is refused to a token that was not granted it', async () => {
    const { client, tool } = await connect();
    const cwd = world.project();
    expect((await client.listTools()).tools.filter(({ name }) => name.startsWith('dsh_'))).toEqual([]);
    expect(await tool('dsh_ask', { task: 'hi', cwd })).toContain('allows the queue only');
    expect(await tool('dsh_call', { name: 'dsh_send', arguments: { message: 'hi', cwd } })).toContain(
      'allows the queue only',
    );
    expect(world.model.requests).toEqual([]);
  });

  test('to workers is hidden from tokens', async () => {
    const cwd = await (await createRepository(world, { 'a.txt': 'a' })).clone();
    const { run_id } = await world.json(['send', 'private run', '--queue', 'fleet'], { cwd });
    const id = await eventually(async () => (await world.json(['status', run_id])).remote.task_id);
    const { tool } = await connect();
    expect(await tool('task_list', { queue: 'fleet' })).toBe('no tasks');
    expect(await tool('task_claim', { queue: 'fleet' })).toBe('no pending task');
    for (const name of ['task_wait', 'task_complete']) expect(await tool(name, { id })).toMatch(/^Error/);
  });

  test('stays inside the granted folders, by any road', async () => {
    const [granted, other] = [world.project(), world.project()];
    symlinkSync(other, join(granted, 'link'), 'junction');
    const theirs = await world.json(['run', 'private', '--no-review', '--request-id', 'r1'], { cwd: other });
    const { tool } = await connect(await createToken('builder', '--folder', granted));

    for (const place of [{ cwd: other }, { cwd: '..' }, { cwd: 'link' }, { session_id: theirs.session_id }]) {
      expect(await tool('dsh_send', { message: 'escape', ...place })).toMatch(/^Error/);
    }
    for (const named of [
      { run_id: theirs.run_id },
      { taskId: theirs.run_id },
      { session_id: theirs.session_id },
    ]) {
      for (const name of ['dsh_wait', 'dsh_cancel'])
        expect(await tool(name, named)).toContain('The token "builder"');
    }
    expect(await tool('dsh_diff', { run_id: theirs.run_id })).toContain('does not cover');
    expect(await tool('dsh_send', { message: 'escape', queue: 'fleet' })).toContain('cannot send runs');
    expect(await tool('dsh_list_sessions')).toContain('There is no tool');
    expect(world.model.requestsWith('escape')).toEqual([]);

    world.model.on('make a file', write('made.txt', 'x'));
    const sent = await tool('dsh_send', {
      message: 'make a file',
      review: false,
      wait: false,
      request_id: 'r1',
    });
    expect(await tool('dsh_wait', { run_id: runIdIn(sent) })).toContain('made.txt');
    expect(existsSync(join(granted, 'made.txt'))).toBe(true);
  });

  test('is refused where Harness would run it with no sandbox', async () => {
    const cwd = world.project();
    const bearer = await createToken('bounded', '--folder', cwd);
    const env = { DSH_PERMISSION_MODE: 'danger-full-access' };
    const { session_id } = await world.json(['run', 'trusted'], { cwd, env });
    const { tool } = await connectHttp(world, (await serve([], env)).origin, bearer);
    const message = 'unbounded';
    for (const [name, input] of [
      ['dsh_send', { message }],
      ['dsh_send', { message, session_id }],
      ['dsh_batch', { tasks: [{ id: 'a', message }] }],
    ])
      expect(await tool(name, input)).toContain('full access');
    expect(world.model.requestsWith(message)).toEqual([]);
  });
});

// The suite's other scenarios call tools, prompts and resources of its own example server.
describe('the official conformance suite', () => {
  let url;
  beforeAll(async () => {
    // The suite cannot send a token, so a relay adds ours and changes nothing else.
    const relay = createServer((incoming, outgoing) => {
      const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
      const onward = request(origin + incoming.url, { method: incoming.method, headers }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
      );
      incoming.pipe(onward);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    world.onClose(() => relay.close().closeAllConnections());
    url = `http://127.0.0.1:${relay.address().port}/mcp`;
  });

  test.each([
    'server-initialize',
    'ping',
    'tools-list',
    'tools-call-error',
    'resources-list',
    'prompts-list',
    'server-sse-multiple-streams',
    'dns-rebinding-protection',
  ])('passes %s', async (scenario) => {
    const { stdout, exitCode } = await world.exec(clientBin('conformance'), [
      'server',
      '--url',
      url,
      '--scenario',
      scenario,
    ]);
    expect(stdout).toMatch(/Passed: [1-9]\d*\/\d+, 0 failed/);
    expect(exitCode).toBe(0);
  });
});
