// A sandboxed worker can reach any socket and read any file, but cannot write in our home.
// So each end of a connection proves itself by creating a file there that the other end has just named.
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, ForemanError } from './errors.ts';
import { PRIVATE_FILE } from './home.ts';
import { Link } from './link.ts';
import { daemonAddress, dial } from './sockets.ts';
import { VERSION } from './version.ts';

const ANSWER_LIMIT_MS = 30_000;

export const proofsFolder = (home: string): string => join(home, 'proofs');

// The role in the name keeps a peer from having the daemon write the peer's own proof.
function proofPath(home: string, role: 'daemon' | 'peer', nonce: unknown): string {
  if (typeof nonce !== 'string' || !/^[\da-f-]{36}$/.test(nonce))
    throw new ForemanError('refused', 'Bad nonce.');
  return join(proofsFolder(home), `${role}-${nonce}`);
}

export const isWriteDenied = (error: unknown): boolean =>
  ['EACCES', 'EPERM', 'EROFS'].includes(codeOf(error) ?? '');

export const confinedError = (home: string): ForemanError =>
  new ForemanError(
    'refused',
    `This process cannot write to ${home}, so it runs in a sandbox and may only read results. Run the command outside the sandbox, or use the MCP tools.`,
  );

export interface DaemonConnection {
  link: Link;
  /** The daemon's version. */
  version: string;
}

/** Connects to a running daemon; undefined if there is none. */
export async function connectToDaemon(home: string): Promise<DaemonConnection | undefined> {
  const socket = existsSync(home) ? await dial(daemonAddress(home)) : undefined;
  if (!socket) return undefined;
  const link = new Link(socket);
  let isSilent = false;
  const patience = setTimeout(() => {
    isSilent = true;
    link.close();
  }, ANSWER_LIMIT_MS);
  try {
    const nonce = randomUUID();
    const { challenge, version } = await link.request<{ challenge: string; version: string }>('hello', {
      nonce,
    });
    if (!existsSync(proofPath(home, 'daemon', nonce))) {
      throw new ForemanError(
        'refused',
        `What listens at ${daemonAddress(home)} is not the daemon of ${home}. Check DSH_FOREMAN_SOCKET.`,
      );
    }
    try {
      writeFileSync(proofPath(home, 'peer', challenge), '', PRIVATE_FILE);
    } catch (error) {
      if (!isWriteDenied(error)) throw error;
    }
    link.notify('proved', {});
    return { link, version };
  } catch (error) {
    link.close();
    if (codeOf(error) !== 'disconnected') throw error;
    if (!isSilent) return undefined;
    throw new ForemanError(
      'unavailable',
      `The daemon at ${daemonAddress(home)} has not answered for 30s. End the "daemon run" process; the next one picks up its runs.`,
    );
  } finally {
    clearTimeout(patience);
  }
}

/** The daemon's side. The returned function tells whether the peer has proved that it is not confined. */
export function challengePeer(link: Link, home: string): () => boolean {
  const challenge = randomUUID();
  const peerProof = proofPath(home, 'peer', challenge);
  let ownProof: string | undefined;
  let trusted = false;
  const removeProofs = () => {
    for (const proof of [peerProof, ownProof]) if (proof) rmSync(proof, { force: true });
  };
  link.handle<{ nonce: unknown }>('hello', ({ nonce }) => {
    removeProofs();
    ownProof = proofPath(home, 'daemon', nonce);
    writeFileSync(ownProof, '', PRIVATE_FILE);
    return { challenge, version: VERSION };
  });
  link.listen('proved', () => {
    trusted ||= existsSync(peerProof);
    removeProofs();
  });
  void link.closed.then(removeProofs);
  return () => trusted;
}
