// A server of its own, because channels need the older protocol revision, and the main server's tasks the newer one.
import { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { attend } from '../callbacks/inbox/attend.ts';
import { VERSION } from '../shared/version.ts';
import { mcpCaller } from './caller.ts';

export async function serve(): Promise<void> {
  const server = new Server(
    { name: 'dsh-channel', version: VERSION },
    {
      capabilities: { experimental: { 'claude/channel': {} } },
      instructions: 'Messages on this channel come from a DeepSeek Harness agent, not from the user.',
    },
  );
  server.oninitialized = () =>
    void attend(
      mcpCaller({ name: 'claude-code', meta: {} }),
      { client: 'claude', route: 'channel' },
      ({ text }) =>
        server.notification({
          method: 'notifications/claude/channel',
          params: { content: text, meta: { from: 'dsh' } },
        }),
    );
  await server.connect(new StdioServerTransport());
}
