import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Caller } from '../shared/caller.ts';
import { confinedError } from '../shared/handshake.ts';
import { Changes } from './changes.ts';
import { ClientLog } from './clients.ts';
import { readStatusSettings, type StatusSettings } from './status-settings.ts';
import { TaskQueue } from './task-queue.ts';
import type { Actor } from './types.ts';

/** The daemon's queues: the one on this machine, and each Postgres that a caller has named. Opened on first use. */
export class Queues {
  /** The changes of every open queue. */
  readonly changes = new Changes();
  readonly #home: string;
  readonly #open = new Map<string, Promise<TaskQueue>>();
  #clients?: ClientLog;

  constructor(home: string) {
    this.#home = home;
  }

  get clients(): ClientLog {
    return (this.#clients ??= new ClientLog(this.#home));
  }

  settings(): StatusSettings {
    return readStatusSettings(this.#home);
  }

  /** The queue that a caller's environment names. */
  async of({ env, confined }: Pick<Caller, 'env' | 'confined'>): Promise<TaskQueue> {
    const url = env.DSH_FOREMAN_QUEUE_URL?.trim() ?? '';
    // From inside a sandbox with no network, having the daemon dial a new address would be a way out.
    if (confined && url && !this.#open.has(url)) throw confinedError(this.#home);
    const queue = this.#open.get(url) ?? this.#connect(url);
    this.#open.set(url, queue);
    return queue;
  }

  /** A caller's id is only unique within one home, and Postgres is shared by many. */
  actor(caller: Caller, lease?: string): Actor {
    const identity = JSON.stringify([hostname(), this.#home, caller.face, caller.id]);
    return { holder: createHash('sha256').update(identity).digest('base64url'), lease };
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#open.values()].map(async (queue) => (await queue).close()));
    this.#clients?.close();
  }

  async #connect(url: string): Promise<TaskQueue> {
    try {
      const queue = await TaskQueue.open(url ? { url } : { file: join(this.#home, 'queue.db') }, () =>
        this.settings(),
      );
      queue.changes.listen(this.changes.emit);
      return queue;
    } catch (error) {
      this.#open.delete(url);
      throw error;
    }
  }
}
