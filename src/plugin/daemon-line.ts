import { lightBeacon, WINDOWLESS_BEACON } from '../harness/beacons.ts';
import type { HarnessHost, HostInfo } from '../harness/host.ts';
import { Changes } from '../shared/changes.ts';
import { idleLimitMs } from '../shared/environment.ts';
import { connectToDaemon } from '../shared/handshake.ts';
import { foremanHome } from '../shared/home.ts';
import type { Link } from '../shared/link.ts';
import { guarded } from './guard.ts';
import type { Context } from './harness-api.ts';

/** Runs Harness's own shutdown. A real signal would skip it on Windows. */
export const quitHarness = (): void => void process.emit('SIGTERM', 'SIGTERM');

/** The plugin's connection to the daemon. It dials at start, after a loss, and whenever a new daemon knocks. */
export class DaemonLine {
  /** Announces each new connection. */
  readonly changes = new Changes();
  readonly #ctx: Context;
  readonly #home = foremanHome();
  #link: Link | undefined;
  #attaching: Promise<unknown> = Promise.resolve();
  #closed = false;
  #putOutBeacon: (() => void) | undefined;
  #orphanTimer: NodeJS.Timeout | undefined;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  /** Undefined while there is no daemon. */
  get link(): Link | undefined {
    return this.#link?.isOpen ? this.#link : undefined;
  }

  async open(host: HarnessHost, info: HostInfo): Promise<void> {
    if (this.#closed) return;
    const windowless = info.backend === 'headless';
    // Dials do not take turns, so that one which is never answered holds up no other.
    const redial: () => void = guarded(this.#ctx, async () => {
      if (this.#closed) return;
      if (windowless && !this.link)
        this.#orphanTimer ??= setTimeout(guarded(this.#ctx, quitHarness), idleLimitMs());
      const link = (await connectToDaemon(this.#home))?.link;
      if (!link) return;
      const attempt = this.#attaching.then(() => this.#attach(link, host, info, redial));
      this.#attaching = Promise.allSettled([attempt]);
      await attempt;
    });
    try {
      const beacon = windowless ? WINDOWLESS_BEACON : info.instance.slice(0, 8);
      this.#putOutBeacon = await lightBeacon(this.#home, beacon, redial);
    } catch (error) {
      // Another windowless host owns the storage.
      if (windowless) quitHarness();
      throw error;
    }
    if (this.#closed) this.close();
    else redial();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#orphanTimer);
    this.#putOutBeacon?.();
    this.#link?.close();
  }

  async #attach(link: Link, host: HarnessHost, info: HostInfo, redial: () => void): Promise<void> {
    if (this.#closed || this.link) return link.close();
    for (const [method, handler] of Object.entries(host)) link.handle(method, handler as () => unknown);
    this.#link = link;
    try {
      await link.request('attachHost', info);
    } catch (error) {
      link.close();
      throw error;
    }
    clearTimeout(this.#orphanTimer);
    this.#orphanTimer = undefined;
    void link.closed.then(redial);
    this.changes.announce();
  }
}
