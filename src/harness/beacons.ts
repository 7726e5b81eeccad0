// Each plugin listens on a socket of its own, and dials the daemon when anyone connects to it. A new daemon
// knocks on all of them, so it knows at once which hosts exist, and nobody polls.
import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../shared/home.ts';
import { dial, socketAddress } from '../shared/sockets.ts';

/** Only one process can hold this name, which is what locks the windowless host's storage. */
export const WINDOWLESS_BEACON = 'windowless';

// A named pipe leaves no file to list, so every beacon has a marker beside it.
const MARKER = '.host';
const BUSY_LIMIT_MS = 5000;
const folderOf = (home: string) => join(home, 'hosts');

function remove(home: string, name: string): void {
  for (const file of [name + MARKER, name]) rmSync(join(folderOf(home), file), { force: true });
}

/** Rejects with `EADDRINUSE` if the name is taken. Returns a function that puts the beacon out. */
export async function lightBeacon(home: string, name: string, onKnock: () => void): Promise<() => void> {
  mkdirSync(folderOf(home), PRIVATE_FOLDER);
  const server = createServer((socket) => {
    socket.on('error', () => socket.destroy()).end('.', () => socket.destroy());
    onKnock();
  });
  await once(server.listen(socketAddress(join(folderOf(home), name))), 'listening');
  server.unref().on('error', () => {
    // A failed accept costs one knock.
  });
  writeFileSync(join(folderOf(home), name + MARKER), '', PRIVATE_FILE);
  return () => {
    remove(home, name);
    server.close();
  };
}

/** Whether a host holds this beacon. One left by a dead host is cleared. */
export async function knock(home: string, name: string): Promise<boolean> {
  mkdirSync(folderOf(home), PRIVATE_FOLDER);
  const socket = await dial(socketAddress(join(folderOf(home), name)));
  // A process that is being killed still accepts a connection, but never answers.
  const alive =
    socket !== undefined &&
    (await new Promise<boolean>((resolve) => {
      socket.once('data', () => resolve(true)).once('close', () => resolve(false));
      socket.setTimeout(BUSY_LIMIT_MS, () => resolve(true));
    }));
  socket?.destroy();
  if (!alive) remove(home, name);
  return alive;
}

/** Knocks on every beacon, and returns how many hosts are alive. */
export async function knockOnAll(home: string): Promise<number> {
  mkdirSync(folderOf(home), PRIVATE_FOLDER);
  const markers = readdirSync(folderOf(home)).filter((file) => file.endsWith(MARKER));
  const alive = await Promise.all(markers.map((file) => knock(home, file.slice(0, -MARKER.length))));
  return alive.filter(Boolean).length;
}
