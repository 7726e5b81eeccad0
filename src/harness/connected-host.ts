import { SECOND } from '../shared/duration.ts';
import type { Link } from '../shared/link.ts';
import type { HarnessHost, HostInfo, SessionEvent } from './host.ts';

const FROZEN_AFTER_MS = 15 * SECOND;

type Listener = (event: SessionEvent) => void;

/** The daemon's end of one plugin's connection. */
export class ConnectedHost {
  readonly info: HostInfo;
  readonly link: Link;
  readonly #listeners = new Map<string, Listener>();
  /** Runs and calls that depend on this host staying up. */
  users = 0;
  sessionsOpened = 0;

  constructor(link: Link, info: HostInfo) {
    this.link = link;
    this.info = info;
    link.listen<{ sessionId: string; event: SessionEvent }>('event', ({ sessionId, event }) =>
      this.#listeners.get(sessionId)?.(event),
    );
  }

  call<Method extends keyof HarnessHost>(
    method: Method,
    params: Parameters<HarnessHost[Method]>[0],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<HarnessHost[Method]>>> {
    return this.link.request(method, params, signal);
  }

  /** A host that answers nothing would hold a stop for ever. Dropped, it fails its calls, and redials if it thaws. */
  dropIfFrozen(): void {
    const timer = setTimeout(() => this.link.close(), FROZEN_AFTER_MS);
    void Promise.allSettled([this.call('listWorkspaces', {})]).then(() => clearTimeout(timer));
  }

  /** A session has one listener, since its runs take turns. */
  listen(sessionId: string, listener: Listener): () => void {
    this.#listeners.set(sessionId, listener);
    return () => this.#listeners.get(sessionId) === listener && this.#listeners.delete(sessionId);
  }
}
