import { createInterface } from 'node:readline';
import { cliPath } from './world.ts';

/** Speaks MCP's 2026-07-28 revision line by line, where a test must see the wire or kill the server. */
export function connectRawMcp(world, { cwd = world.scratch, capabilities = {} } = {}) {
  const server = world.exec(process.execPath, [cliPath, 'mcp'], { cwd, stdin: 'pipe', buffer: false });
  const pending = new Map();
  createInterface(server.stdout).on('line', (line) => {
    const { id, result, error } = JSON.parse(line);
    if (error) pending.get(id)?.reject(new Error(error.message));
    else pending.get(id)?.resolve(result);
  });
  const kill = async () => {
    server.kill('SIGKILL');
    await server;
  };
  world.onClose(kill);
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'raw-client', version: '1.0.0' },
    'io.modelcontextprotocol/clientCapabilities': capabilities,
  };
  return {
    kill,
    request(method, params) {
      const id = pending.size;
      pending.set(id, Promise.withResolvers());
      server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params: { ...params, _meta } })}\n`);
      return pending.get(id).promise;
    },
  };
}
