import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { Client } from '../daemon/client.ts';
import { delegationOperations } from '../operations/delegation-topics.ts';
import type { Operation } from '../operations/operation.ts';
import { foremanHome } from '../shared/home.ts';
import { mcpCaller } from './caller.ts';
import type { Listing } from './catalog.ts';
import { createMcpServer } from './server.ts';

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

const toolsOf = (operations: Operation[]) => operations.filter(({ tool }) => tool !== undefined);
const moreTools = async () => toolsOf((await import('../operations/index.ts')).operations);

/** The daemon is not touched before the first call: clients go on without a server that is slow to list its tools. */
export async function serve(listing: Listing): Promise<void> {
  const client = new Client(foremanHome());
  const tools = listing === 'default' ? toolsOf(delegationOperations) : await moreTools();
  const transport = new StdioServerTransport(process.stdin, process.stdout, {
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  serveStdio(() => createMcpServer({ tools, moreTools, listing, client, callerFor: mcpCaller }), {
    transport,
  });
  // Runs belong to the daemon, so there is nothing to finish here.
  process.stdin.once('close', () => process.exit(0));
}

export const main = (): Promise<void> => serve('default');
