import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { providerEnvironment } from '../setup/provider.ts';
import type { Caller } from '../shared/caller.ts';
import { Changes } from '../shared/changes.ts';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { confinedError } from '../shared/handshake.ts';
import type { Link } from '../shared/link.ts';
import { knock, knockOnAll, WINDOWLESS_BEACON } from './beacons.ts';
import { ConnectedHost } from './connected-host.ts';
import type { Backend, HostInfo, SessionSummary } from './host.ts';
import { untilExited } from './processes.ts';
import { differingVariables, startWindowless, windowlessFolder } from './windowless.ts';

const REDIAL_LIMIT_MS = 5 * SECOND;
const BOOT_LIMIT_MS = 90 * SECOND;
// The plugin unloads finished sessions where it can (plugin/unload.ts). Harness still keeps a little of each, so an idle
// windowless host is replaced after this many.
const SESSIONS_PER_HOST = 150;

export type HostUser = Pick<Caller, 'env' | 'confined'>;

function wantedBackend({ env }: HostUser): Backend | 'auto' {
  const value = env.DSH_FOREMAN_BACKEND?.trim().toLowerCase() ?? 'auto';
  if (value === 'auto' || value === 'host' || value === 'headless') return value;
  throw new ForemanError('invalid_input', `DSH_FOREMAN_BACKEND is "${value}". Use auto, host or headless.`);
}

/** The Harness processes that are connected, and the windowless one that we start when none is. */
export class Hosts {
  readonly #home: string;
  readonly #connected = new Set<ConnectedHost>();
  readonly changes = new Changes();
  #found: Promise<unknown> = Promise.resolve();
  #windowlessTurn: Promise<unknown> = Promise.resolve();

  constructor(home: string) {
    this.#home = home;
  }

  /** Call once the daemon listens: until the hosts that are alive have dialled in, none is chosen. */
  findRunning(): void {
    this.#found = knockOnAll(this.#home).then((alive) =>
      this.changes.until(() => this.#connected.size >= alive, undefined, REDIAL_LIMIT_MS),
    );
  }

  attach(link: Link, info: HostInfo): void {
    const host = new ConnectedHost(link, info);
    this.#connected.add(host);
    this.changes.announce();
    void link.closed.then(() => {
      this.#connected.delete(host);
      this.changes.announce();
    });
  }

  /** Newest first. */
  connected(backend?: Backend): ConnectedHost[] {
    return [...this.#connected]
      .filter(({ info, link }) => link.isOpen && (!backend || info.backend === backend))
      .toReversed();
  }

  /** The host for new work: the user's Harness if it is open, else the windowless one. Pass it to `release` after use. */
  async acquire(user: HostUser, backend = wantedBackend(user)): Promise<ConnectedHost> {
    await this.#found;
    const [open] = backend === 'headless' ? [] : this.connected('host');
    if (open) return this.hold(open);
    if (backend === 'host') {
      throw new ForemanError(
        'unavailable',
        'No open Harness has the dsh-foreman plugin. Open one, or unset DSH_FOREMAN_BACKEND.',
      );
    }
    const turn = this.#windowlessTurn.then(async () => this.hold(await this.#windowlessFor(user)));
    this.#windowlessTurn = Promise.allSettled([turn]);
    return turn;
  }

  hold(host: ConnectedHost): ConnectedHost {
    host.users += 1;
    return host;
  }

  release(host: ConnectedHost): void {
    host.users -= 1;
  }

  async using<T>(acquired: Promise<ConnectedHost>, work: (host: ConnectedHost) => Promise<T>): Promise<T> {
    const host = await acquired;
    try {
      return await work(host);
    } finally {
      this.release(host);
    }
  }

  /** Whether the windowless host has sessions, running or not. */
  get windowlessHasSessions(): boolean {
    return existsSync(join(windowlessFolder(this.#home), 'sessions'));
  }

  /** The host that a session belongs to, held as by `acquire`. `backend` is where it was last seen, if known. */
  async acquireFor(
    sessionId: string,
    user: HostUser,
    backend?: Backend | 'queue',
  ): Promise<{ host: ConnectedHost; session: SessionSummary }> {
    if (backend === 'queue') {
      throw new ForemanError(
        'conflict',
        `Session ${sessionId} is on a worker, and cannot be read, steered or continued from here. Apply its run, then send a new task.`,
      );
    }
    await this.#found;
    const open = backend === 'headless' ? [] : this.connected('host');
    const answers = await Promise.all(
      open.map(async (host) => ({ host, session: await host.call('findSession', { sessionId }) })),
    );
    // Two open Harnesses may share one store. The one that has the session loaded holds its lock.
    const found = answers.find(({ session }) => session?.loaded) ?? answers.find(({ session }) => session);
    if (found?.session) return { host: this.hold(found.host), session: found.session };
    if (backend === 'host') {
      throw new ForemanError(
        'unavailable',
        `Session ${sessionId} belongs to a Harness that is not open. Open it and try again.`,
      );
    }
    if (backend === 'headless' || this.windowlessHasSessions) {
      const host = await this.acquire(user, 'headless');
      const session = await host.call('findSession', { sessionId }).finally(() => this.release(host));
      if (session) return { host: this.hold(host), session };
    }
    throw new ForemanError(
      'not_found',
      `There is no session ${sessionId}. List them with "dsh-foreman sessions" or dsh_list_sessions.`,
    );
  }

  async stopWindowless(): Promise<void> {
    await this.#found;
    await this.#windowlessTurn;
    await Promise.all(this.connected('headless').map((host) => this.#quit(host)));
  }

  async #quit(host: ConnectedHost): Promise<void> {
    host.call('quit', {}).catch(() => {
      // It may be gone before it answers.
    });
    await untilExited(host.info.pid);
    host.link.close();
    await host.link.closed;
  }

  async #windowlessFor(caller: HostUser): Promise<ConnectedHost> {
    // The key is read each time, so a changed one restarts an idle host like any other variable.
    const provider = caller.confined ? {} : providerEnvironment(this.#home, 'web');
    const user = { ...caller, env: { ...caller.env, ...provider } };
    const [running] = this.connected('headless');
    if (running) {
      const differing = differingVariables(running.info.launch, user.env);
      if (differing.length > 0 && running.users > 0) {
        throw new ForemanError(
          'conflict',
          `The windowless Harness is busy, and was started with another ${differing.join(', ')}. Wait for its runs to end, or use the same values.`,
        );
      }
      // Replacing it loses the variables that this caller has not set.
      const replaceable =
        running.users === 0 &&
        Object.keys(running.info.launch ?? {}).every((name) => name === 'DSH_HOME' || name in user.env);
      if (differing.length === 0 && !(replaceable && running.sessionsOpened >= SESSIONS_PER_HOST))
        return running;
      await this.#quit(running);
    }
    if (user.confined) throw confinedError(this.#home);
    return this.#boot(user);
  }

  async #boot({ env }: HostUser): Promise<ConnectedHost> {
    const attached = (signal: AbortSignal | undefined, limitMs: number) =>
      this.changes.until(() => this.connected('headless').length > 0, signal, limitMs);
    // One that is alive but not yet connected holds the storage, and is adopted.
    if (await knock(this.#home, WINDOWLESS_BEACON)) await attached(undefined, REDIAL_LIMIT_MS);
    const [adopted] = this.connected('headless');
    if (adopted) return adopted;

    const started = await startWindowless(this.#home, env);
    const exit = new AbortController();
    void started.exited.then(
      (error) => exit.abort(error),
      (error: unknown) => exit.abort(error),
    );
    await attached(exit.signal, BOOT_LIMIT_MS);
    const [host] = this.connected('headless');
    if (host) return host;
    exit.signal.throwIfAborted();
    started.kill();
    throw new ForemanError(
      'unavailable',
      'Harness started but its plugin never connected. It must be 0.2.1-rc.2 or later: check "dsh --version".',
    );
  }
}
