// The official clients on our HTTP and ACP faces.
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { cliPath } from './world.ts';

export async function serveHttp(world, args = [], env) {
  const child = world.cli(['serve', '--port', '0', ...args], { env });
  const stop = () => (child.kill('SIGTERM'), child);
  world.onClose(stop);
  const said = await new Promise((resolve) => {
    let seen = '';
    child.stderr.on('data', (chunk) => /MCP: .*\n/.test((seen += chunk)) && resolve(seen));
    child.then(() => resolve(seen));
  });
  return { said, stop, origin: /MCP: +(http:\/\/[^/]+)/.exec(said)?.[1] };
}

export async function connectHttp(world, origin, token, options) {
  const mcp = new Client({ name: 'over-http', version: '2' }, options);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL(`${origin}/mcp`), { requestInit }));
  world.onClose(() => mcp.close());
  const tool = async (name, input, more) =>
    (await mcp.callTool({ name, arguments: input }, more)).content[0].text;
  return { client: mcp, tool };
}

export async function connectAcp(world, onPermission) {
  const child = world.exec(process.execPath, [cliPath, 'acp'], { stdin: 'pipe', buffer: false });
  const updates = [];
  const { agent } = client({ name: 'editor' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', ({ params }) => onPermission(params))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  world.onClose(() => (child.stdin.end(), child));
  await agent.request('initialize', { protocolVersion: 1, clientInfo: { name: 'Zed', version: '1' } });
  return { agent, updates };
}
