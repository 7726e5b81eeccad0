// Each of our MCP servers keeps an inbox for the client session that launched it: a record in our home, and a socket.
// Anyone can reach a socket, so a message travels as a file in our home, which a confined process cannot write.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { unlessAborted } from '../../shared/changes.ts';
import { SECOND } from '../../shared/duration.ts';
import { ForemanError } from '../../shared/errors.ts';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../../shared/home.ts';
import { Link } from '../../shared/link.ts';
import { dial, socketAddress } from '../../shared/sockets.ts';
import type { ClientName } from '../programs.ts';

const DELIVERY_LIMIT_MS = 15 * SECOND;

/** The client session behind an inbox. */
export interface Recipient {
  client: ClientName;
  /** The same as on the runs that it sends. */
  callerId: string;
  folder: string;
  depth: number;
  route: 'inbox' | 'channel' | 'queue';
}

export interface Letter {
  text: string;
  /** Where the sender works, and so can write. */
  folder: string;
}

export type Inbox = Recipient & { id: string };

const inInboxes = (home: string, name = '') => join(home, 'inboxes', name);
const newId = () => randomBytes(6).toString('hex');

function remove(home: string, id: string): void {
  for (const name of [`${id}.json`, id]) rmSync(inInboxes(home, name), { force: true });
}

/** Returns the function that says, now and whenever it changes, whose inbox this is. */
export async function openInbox(
  home: string,
  deliver: (letter: Letter) => Promise<void>,
): Promise<(recipient: Recipient) => void> {
  const id = newId();
  // Clients end their servers by a signal, so each new server clears up after the last.
  await openInboxes(home);
  const server = createServer((socket) =>
    new Link(socket.on('error', () => socket.destroy())).handle<{ ticket: string }>(
      'deliver',
      ({ ticket }) => {
        const file = inInboxes(home, `${id}.${ticket}.letter`);
        if (!/^\w+$/.test(ticket) || !existsSync(file))
          throw new ForemanError('refused', 'There is no such letter.');
        const letter: Letter = JSON.parse(readFileSync(file, 'utf8'));
        rmSync(file);
        return deliver(letter);
      },
    ),
  );
  await once(server.listen(socketAddress(inInboxes(home, id))), 'listening');
  server.unref();
  process.once('exit', () => remove(home, id));
  return (recipient) => {
    const draft = inInboxes(home, `${id}.draft`);
    writeFileSync(draft, JSON.stringify({ ...recipient, id }), PRIVATE_FILE);
    renameSync(draft, inInboxes(home, `${id}.json`));
  };
}

/** The inboxes whose servers are running. What killed ones left behind is cleared. */
export async function openInboxes(home: string): Promise<Inbox[]> {
  mkdirSync(inInboxes(home), PRIVATE_FOLDER);
  const ids = readdirSync(inInboxes(home)).flatMap((name) => /^(\w+)\.json$/.exec(name)?.[1] ?? []);
  const found = await Promise.allSettled(
    ids.map(async (id): Promise<Inbox[]> => {
      const socket = await dial(socketAddress(inInboxes(home, id)));
      socket?.destroy();
      if (socket) return [JSON.parse(readFileSync(inInboxes(home, `${id}.json`), 'utf8'))];
      remove(home, id);
      return [];
    }),
  );
  return found.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []));
}

/** Resolves once the inbox's server has handed the letter to its client. */
export async function post(home: string, { id }: Inbox, letter: Letter): Promise<void> {
  const socket = await dial(socketAddress(inInboxes(home, id)));
  if (!socket) throw new ForemanError('disconnected', 'It has just closed.');
  const link = new Link(socket);
  const ticket = newId();
  const file = inInboxes(home, `${id}.${ticket}.letter`);
  try {
    writeFileSync(file, JSON.stringify(letter), PRIVATE_FILE);
    await unlessAborted(link.request('deliver', { ticket }), AbortSignal.timeout(DELIVERY_LIMIT_MS));
  } finally {
    link.close();
    rmSync(file, { force: true });
  }
}
