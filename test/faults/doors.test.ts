// What arrives at the daemon's socket and at the HTTP server.
import { once } from 'node:events';
import { connect } from 'node:net';
import * as fc from 'fast-check';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { operations } from '../../src/operations/index.ts';
import { describeInput } from '../../src/operations/schema.ts';
import { connectToDaemon } from '../../src/shared/handshake.ts';
import { daemonAddress, dial } from '../../src/shared/sockets.ts';
import { serveHttp } from '../support/faces.ts';
import { CAPPED, cappedWorld } from './capped.ts';
import { BAD_FRAMES, frame, holds, spoilings, WRONG_VALUES } from './garbage.ts';

const world = cappedWorld();
afterEach(async () => expect((await world.json(['daemon', 'status'])).pid).toBe(world.daemonPid));

const value = fc.constantFrom(
  ...WRONG_VALUES,
  1,
  2 ** 53,
  '1s',
  'a',
  '..',
  '\uD800',
  '%_\'"',
  ['a'],
  [{}],
  ['[', '{a,'],
  'x'.repeat(300),
);
/** Any of these keys, each with any value. */
const objectOf = (keys) => fc.dictionary(fc.constantFrom(...keys, '__proto__'), value, { maxKeys: 3 });

describe("the daemon's socket", () => {
  let link, call;
  beforeAll(async () => {
    ({ link } = await connectToDaemon(world.foremanHome));
    world.onClose(() => link.close());
    const caller = {
      face: 'cli',
      id: 'fuzz',
      sender: 'script',
      folder: world.project(),
      env: world.env,
      depth: 0,
      waitLimitMs: 20,
    };
    call = { callId: 'call', name: 'dsh_list_runs', input: {}, caller };
  });

  /** A refusal must be one that we wrote. */
  async function expectAnswered(method, params) {
    const [{ reason }] = await Promise.allSettled([link.request(method, params)]);
    expect(['internal', 'disconnected'], `${JSON.stringify(params)}: ${reason}`).not.toContain(reason?.code);
  }

  test('outlives any frame, whole or cut short', async () => {
    for (const bytes of Object.values(BAD_FRAMES)) {
      for (const sent of [bytes, bytes.slice(0, -2)])
        await once((await dial(daemonAddress(world.foremanHome, {}))).resume().end(sent), 'close');
    }
  });

  test.for([
    ['whose message would pass 128 MiB', `Content-Length: ${128 * 2 ** 20 + 1}\r\n\r\n`],
    ['whose header does not end', 'x'.repeat(1000)],
  ])('drops at once a peer %s', { timeout: 20_000 }, async ([, bytes]) => {
    const socket = await dial(daemonAddress(world.foremanHome, {}));
    socket.resume().write(bytes);
    await once(socket, 'close');
  });

  test('refuses a malformed call, greeting or host', async () => {
    const callers = spoilings(call.caller).map((caller) => ({ ...call, caller }));
    for (const params of [...WRONG_VALUES, ...spoilings(call), ...callers])
      await expectAnswered('call', params);
    for (const params of spoilings({ nonce: '' })) await expectAnswered('hello', params);
    for (const params of [...WRONG_VALUES, { backend: 'headless', pid: null }])
      await expectAnswered('attachHost', params);
    expect((await world.json(['daemon', 'status'])).hosts).toEqual([]);
  });

  // The other operations reach programs outside this world.
  const fuzzed = operations.filter(
    (operation) => 'handle' in operation && /^(dsh|task)_/.test(operation.name),
  );

  test('answers any input to a run or queue operation', async () => {
    for (const { name, input } of fuzzed) {
      const { properties = {}, required = [] } = describeInput(input);
      const sound = Object.fromEntries(required.map((key) => [key, 'a']));
      await holds(
        fc.asyncProperty(objectOf(Object.keys(properties)), (spoiled) =>
          expectAnswered('call', {
            ...call,
            callId: crypto.randomUUID(),
            name,
            input: { ...sound, ...spoiled },
          }),
        ),
        30,
      );
    }
  });

  test('refuses a list of a million mistakes', async () => {
    const input = { message: 'a', checks: Array(1e6).fill(0) };
    await expect(link.request('call', { ...call, name: 'dsh_send', input })).rejects.toThrow(/at most 20/);
  });
});

describe('the HTTP server', () => {
  let origin, headers;
  beforeAll(async () => {
    const server = await serveHttp(world, ['--rate-limit', '100000'], CAPPED);
    origin = server.origin;
    headers = {
      authorization: `Bearer ${/dshf_\S+/.exec(server.said)[0]}`,
      'content-type': 'application/json',
    };
  });
  async function post(path, body) {
    const response = await fetch(origin + path, { method: 'POST', headers, body });
    return { status: response.status, text: await response.text() };
  }
  afterEach(async () =>
    expect((await post('/mcp', '{"jsonrpc":"2.0","id":1,"method":"ping"}')).status).toBe(200),
  );

  test('blames no malformed message on itself', async () => {
    const params = fc.oneof(
      value,
      objectOf(['name', 'arguments', 'clientInfo', 'protocolVersion', 'cursor', 'taskId', '_meta']),
      fc.record({
        name: fc.constantFrom('task_publish', 'task_list', 'task_complete', 'dsh_call'),
        arguments: objectOf(['task', 'id', 'name', 'arguments', 'queue']),
      }),
      fc.record({
        protocolVersion: value,
        capabilities: fc.constant({}),
        clientInfo: fc.record({ name: value, version: value }),
      }),
    );
    const method = fc.constantFrom(
      'initialize',
      'tools/call',
      'tools/call',
      'tools/list',
      'tasks/get',
      'notifications/cancelled',
      'constructor',
      7,
    );
    const message = fc.record({
      jsonrpc: fc.constant('2.0'),
      id: fc.constantFrom(1, 1, 'a', null, undefined),
      method,
      params,
    });
    const request = fc.oneof(
      fc.tuple(fc.constant('/mcp'), fc.oneof(message, fc.array(message, { maxLength: 3 }), value)),
      fc.tuple(
        fc.constant('/tasks'),
        fc.oneof(value, objectOf(['task', 'task', 'key', 'queue', 'priority', 'metadata'])),
      ),
    );
    await holds(
      fc.asyncProperty(request, async ([path, body]) => {
        const { status, text } = await post(path, JSON.stringify(body));
        expect(status, text).toBeLessThan(500);
      }),
      500,
    );
  });

  test.for([
    ['nested 400,000 deep', `${'['.repeat(4e5)}${']'.repeat(4e5)}`],
    ['of 400,000 mistakes', `[${'0,'.repeat(4e5)}0]`],
  ])('refuses a value %s', async ([, json]) => {
    expect((await post('/tasks', `{"task":${json}}`)).status).toBe(400);
    const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"task_publish","arguments":{"task":${json}}}}`;
    expect((await post('/mcp', call)).text).toMatch(/task must be a string|"error"/);
  });

  test('outlives requests that are not HTTP, or break off', async () => {
    const head = `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: ${headers.authorization}\r\n`;
    for (const bytes of [
      frame('{}'),
      `${head}Content-Length: 100\r\n\r\n{`,
      `${head}Transfer-Encoding: chunked\r\n\r\nzz\r\n`,
      `${head}X: ${'x'.repeat(1e5)}\r\n\r\n`,
      'POST /mcp HTTP/1.1\r\nHost: [\r\nOrigin: \xff\r\n\r\n',
    ]) {
      const socket = connect(Number(new URL(origin).port), '127.0.0.1')
        .resume()
        .end(bytes);
      await new Promise((resolve) => socket.on('error', resolve).on('close', resolve));
    }
  });
});
