// The daemon's life: exactly one for each home, for as long as anything needs it.
import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { expireOldRuns } from '../runs/retention.ts';
import { MINUTE, SECOND } from '../shared/duration.ts';
import { idleLimitMs } from '../shared/environment.ts';
import { ForemanError } from '../shared/errors.ts';
import { proofsFolder } from '../shared/handshake.ts';
import { foremanHome, PRIVATE_FOLDER } from '../shared/home.ts';
import { Link } from '../shared/link.ts';
import { daemonAddress, dial } from '../shared/sockets.ts';
import { servePeer } from './peer.ts';
import { closeServices, openServices } from './services.ts';

const SQLITE_BUSY = 5;
const LOCK_PATIENCE_MS = 20 * SECOND;
const TIDY_EVERY_MS = 10 * MINUTE;
const FIRST_TIDY_MS = 5 * SECOND;
// Long enough for the last answers to be written to their sockets.
const FAREWELL_MS = 50;

/** The kernel drops this lock when its holder dies, so none is ever stale. Undefined if another daemon is serving. */
async function takeLock(home: string): Promise<DatabaseSync | undefined> {
  const lock = new DatabaseSync(join(home, 'daemon.lock'));
  for (
    const deadline = Date.now() + LOCK_PATIENCE_MS;
    Date.now() < deadline;
    await sleep(10 + Math.random() * 30)
  ) {
    try {
      lock.exec('BEGIN EXCLUSIVE');
      return lock;
    } catch (error) {
      if ((error as { errcode?: number }).errcode !== SQLITE_BUSY) throw error;
    }
    // The holder may still be starting, or on its way out.
    const serving = await dial(daemonAddress(home));
    serving?.destroy();
    if (serving) return undefined;
  }
  throw new ForemanError(
    'unavailable',
    `Another process holds ${join(home, 'daemon.lock')} and does not answer. End it, or use the same DSH_FOREMAN_SOCKET.`,
  );
}

/** Resolves when this daemon, or the one that won the race, is listening. */
export async function runDaemon(): Promise<void> {
  const home = foremanHome();
  mkdirSync(home, PRIVATE_FOLDER);
  chmodSync(home, PRIVATE_FOLDER.mode);
  mkdirSync(join(home, 'compiled'), PRIVATE_FOLDER);
  const lock = await takeLock(home);
  if (!lock) return;
  process.on('unhandledRejection', (error) => console.error(error));
  rmSync(proofsFolder(home), { recursive: true, force: true });
  mkdirSync(proofsFolder(home), PRIVATE_FOLDER);

  const server = createServer();
  let stopped: Promise<void> | undefined;
  const shutDown = () => (stopped ??= stop());
  const services = openServices(home, shutDown);
  const { runs, hosts, overview } = services;

  async function stop(): Promise<void> {
    server.close();
    services.succession.cancel();
    await runs.shutDown();
    await hosts.stopWindowless();
    setTimeout(() => {
      void closeServices(services).finally(() => {
        lock?.close();
        process.exit(0);
      });
    }, FAREWELL_MS);
  }

  /** Clients and open windows. The windowless host is a reason to stay only while its page is in view. */
  const users = new Set<Link>();
  let idleTimer: NodeJS.Timeout | undefined;
  function reconsider(): void {
    if (users.size === 0 && runs.isIdle && !overview.isWatched)
      idleTimer ??= setTimeout(() => void shutDown(), idleLimitMs());
    else {
      clearTimeout(idleTimer);
      idleTimer = undefined;
    }
  }
  runs.changes.subscribe(reconsider);
  overview.audience.subscribe(reconsider);
  server.on('connection', (socket) => {
    const link = new Link(socket);
    const leave = () => users.delete(link) && reconsider();
    users.add(link);
    reconsider();
    void link.closed.then(leave);
    servePeer(link, services, ({ backend }) => backend === 'headless' && leave());
  });

  const address = daemonAddress(home);
  if (process.platform !== 'win32' && statSync(address, { throwIfNoEntry: false })?.isSocket())
    rmSync(address);
  await once(server.listen(address), 'listening');
  hosts.findRunning();
  runs.recover();
  reconsider();

  const tidy = () =>
    void expireOldRuns(
      services,
      runs.active().map(({ run }) => run),
    );
  setTimeout(tidy, FIRST_TIDY_MS);
  setInterval(tidy, TIDY_EVERY_MS);
  for (const signal of ['SIGTERM', 'SIGINT'] as const) process.on(signal, () => void shutDown());
}
