import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import type { Client } from '../daemon/client.ts';
import { delegationOperations } from '../operations/delegation-topics.ts';
import type { Operation } from '../operations/operation.ts';
import { foremanHome } from '../shared/home.ts';
import { mcpCaller, type ClientSignals } from './caller.ts';
import type { Listing } from './catalog.ts';
import { createMcpServer } from './server.ts';

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

const toolsOf = (operations: Operation[]) => operations.filter(({ tool }) => tool !== undefined);
const moreTools = async () => toolsOf((await import('../operations/index.ts')).operations);

/** Lets Harness message the session that launched this server, if it is one that can be woken. */
async function onContact(signals: ClientSignals): Promise<void> {
  if (signals.name !== 'claude-code' && signals.name !== 'codex-mcp-client') return;
  const { attendClient } = await import('../callbacks/inbox/attend.ts');
  await attendClient(signals.name, mcpCaller(signals), signals.meta.threadId);
}

function lazyClient(): Pick<Client, 'call' | 'takeNote'> {
  let client: Client | undefined;
  return {
    async call(...args) {
      const loaded = await import('../daemon/client.ts');
      client ??= new loaded.Client(foremanHome());
      return client.call(...args);
    },
    takeNote: () => client?.takeNote(),
  };
}

/** The daemon is not touched before the first call: clients go on without a server that is slow to list its tools. */
export async function serve(listing: Listing): Promise<void> {
  const client = lazyClient();
  const tools = listing === 'default' ? toolsOf(delegationOperations) : await moreTools();
  const transport = new StdioServerTransport(process.stdin, process.stdout, {
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  serveStdio(() => createMcpServer({ tools, moreTools, listing, client, callerFor: mcpCaller, onContact }), {
    transport,
  });
  // Runs belong to the daemon, so there is nothing to finish here.
  process.stdin.once('close', () => process.exit(0));
}

export const main = (): Promise<void> => serve('default');
