import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { messageOf } from '../shared/errors.ts';
import { VERSION } from '../shared/version.ts';
import type { Launch } from './launch.ts';

const HANDSHAKE_MS = 20_000;

/** Starts a server as a client would, and asks it for its tools. What it prints is not passed on: it may hold keys. */
export async function handshake(
  launch: Launch,
  cwd: string,
): Promise<{ version: string } | { problem: string }> {
  const client = new Client({ name: 'dsh-foreman-doctor', version: VERSION });
  try {
    await client.connect(new StdioClientTransport({ ...launch, cwd, stderr: 'ignore' }), {
      timeout: HANDSHAKE_MS,
    });
    const { tools } = await client.listTools(undefined, { timeout: HANDSHAKE_MS });
    const server = client.getServerVersion();
    if (server?.name === 'dsh-foreman' && tools.length > 0) return { version: server.version };
    return { problem: 'what answers is not dsh-foreman' };
  } catch (error) {
    return { problem: messageOf(error) };
  } finally {
    await client.close();
  }
}
