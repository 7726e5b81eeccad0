import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { cliPath } from './world.ts';

/** The official MCP client on our stdio server. `tool` returns a call's text, and whether it was an error. */
export async function connectMcp(
  world,
  { cwd = world.scratch, name = 'test-client', args = [], env, options, prepare } = {},
) {
  const client = new Client({ name, version: '1.0.0' }, options);
  prepare?.(client);
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [cliPath, 'mcp', ...args],
    cwd,
    env: { ...world.env, ...env },
  });
  await client.connect(transport);
  world.onClose(() => client.close());
  return {
    client,
    pid: transport.pid,
    async tool(toolName, input = {}, { meta, ...requestOptions } = {}) {
      const result = await client.callTool(
        { name: toolName, arguments: input, _meta: meta },
        { timeout: 120_000, ...requestOptions },
      );
      return { text: result.content[0].text, isError: result.isError === true };
    },
  };
}

export const runIdIn = (text) => /run-[\da-f]+/.exec(text)[0];
