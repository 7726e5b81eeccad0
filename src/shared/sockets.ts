import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { ForemanError } from './errors.ts';
import type { Environment } from './home.ts';

const MAX_SOCKET_PATH_BYTES = 103;
const openFolders = new Map<string, number>();

/** The address of the socket that stands for a path in our home: the path itself, or a named pipe on Windows. */
export function socketAddress(path: string, platform: NodeJS.Platform = process.platform): string {
  if (platform === 'win32') {
    return `\\\\.\\pipe\\dsh-foreman-${createHash('sha256').update(path.toLowerCase()).digest('hex').slice(0, 24)}`;
  }
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return path;
  if (platform !== 'linux') {
    throw new ForemanError(
      'unavailable',
      `${path} is too long for a socket. Set DSH_FOREMAN_HOME to a shorter path.`,
    );
  }
  // A short path in the temp folder would be one that a sandboxed worker can replace.
  const folder = dirname(path);
  if (!openFolders.has(folder)) openFolders.set(folder, openSync(folder, 'r'));
  return `/proc/self/fd/${openFolders.get(folder)}/${basename(path)}`;
}

export const daemonAddress = (home: string, env: Environment = process.env): string =>
  env.DSH_FOREMAN_SOCKET || socketAddress(join(home, 'daemon.sock'));

/** Resolves to undefined when nothing listens there. */
export async function dial(address: string): Promise<Socket | undefined> {
  const socket = connect(address);
  try {
    await once(socket, 'connect');
    return socket.on('error', () => socket.destroy());
  } catch {
    return undefined;
  }
}
