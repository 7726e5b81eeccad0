// Doubao Work's part is played by the official MCP client, over our real HTTP server.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/harness.ts';
import { createWorld } from '../support/world.ts';
import { closedPort } from './stand-in.ts';

const TOKEN = 'made-up-token-for-the-connector';
let world, url;
beforeAll(async () => {
  world = await createWorld({ DSH_MCP_TOKEN: TOKEN });
  const server = world.cli(['serve', '--port', '0']);
  world.onClose(() => (server.kill(), server));
  let said = '';
  server.stderr.on('data', (chunk) => (said += chunk));
  url = await eventually(() => /MCP: +(\S+)\n/.exec(said)?.[1]);
});
afterAll(() => world.close());

const doubao = (args, options) => world.cli(['doubao', args[0], '--url', url, ...args.slice(1)], options);

/** Claims the next task and completes it with what `outcome` makes of its text. */
async function pull(outcome) {
  const client = new Client({ name: 'rmcp', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const [{ text }] = (await client.callTool({ name: 'task_claim', arguments: { wait: '45s' } })).content;
  const id = /task id: (\S+)/.exec(text)[1];
  await client.callTool({ name: 'status_report', arguments: { job: id, state: 'start' } });
  await client.callTool({ name: 'task_complete', arguments: { id, ...outcome(text) } });
  await client.close();
}

test('with no server, a wrong token or no client, the check fails and nothing is published', async () => {
  const closed = `http://127.0.0.1:${await closedPort()}/mcp`;
  const notReady = (text) => ({ exitCode: 3, stdout: expect.stringContaining(text) });
  expect(await doubao(['work-check', '--url', closed])).toMatchObject(notReady('Nothing answers'));
  expect(await doubao(['work-check'], { env: { DSH_MCP_TOKEN: 'wrong' } })).toMatchObject(notReady('401'));
  expect(await doubao(['work-dispatch', '做事'])).toMatchObject(notReady('No client has connected'));
  expect((await world.json(['task', 'list'])).tasks).toEqual([]);
});

test('pull dispatch prints the result, after which the wiring is ready', async () => {
  const [dispatched] = await Promise.all([
    doubao(['work-dispatch', '做事', '--no-preflight']),
    pull(() => ({ result: '做完了' })),
  ]);
  expect(dispatched).toMatchObject({ exitCode: 0, stdout: '做完了' });
  expect(await doubao(['work-check'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('rmcp'),
  });
});

test('the acceptance passes only when the result carries its marker', async () => {
  const [passed] = await Promise.all([
    doubao(['work-accept']),
    pull((text) => ({ result: /ACCEPT-\w+/.exec(text)[0] })),
  ]);
  expect(passed).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^ACCEPTED; status reports: [1-9]/),
  });
  const [failed] = await Promise.all([doubao(['work-accept']), pull(() => ({ result: '做完了' }))]);
  expect(failed.exitCode).toBe(3);
  expect((await doubao(['work-accept', '--timeout', '100'])).exitCode).toBe(2);
});

test("the predecessor's options still work, and --preflight-only publishes nothing", async () => {
  const published = async () => (await world.json(['task', 'list'])).tasks.length;
  const before = await published();
  const args = ['work-accept', '--preflight-only', '--interval=500', '--home', '~/.dsh'];
  expect(await doubao(args)).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('rmcp') });
  expect((await doubao(args, { env: { DSH_MCP_TOKEN: 'wrong' } })).exitCode).toBe(3);
  expect(await published()).toBe(before);
  expect(
    (await world.cli(['task', 'push', '--dry-run', '--interval', '3000', '--dsh', 'dsh'])).exitCode,
  ).toBe(0);
});

test('bad usage exits 1, since 2 means a timeout', async () => {
  expect(await doubao(['work-dispatch', ' '])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('empty'),
  });
});
