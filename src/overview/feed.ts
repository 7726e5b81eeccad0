import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { DoubaoWatch } from '../doubao/watch.ts';
import { STALE_AFTER_MS } from '../queue/limits.ts';
import type { Queues } from '../queue/queues.ts';
import type { Runs } from '../runs/runs.ts';
import type { Caller } from '../shared/caller.ts';
import { Changes } from '../shared/changes.ts';
import { messageOf } from '../shared/errors.ts';
import type { RunStore } from '../store/runs.ts';
import { queueItems, runItem } from './items.ts';
import type { Item, Overview } from './types.ts';

const LATEST = 50;
// A busy run changes many times a second; a person needs far fewer pictures of it.
const GATHER_MS = 200;

/** When the first open job will have been silent for long enough to count as stale. */
function msUntilStale(items: Item[]): number | undefined {
  const times = items.flatMap(({ report, endedAt }) =>
    report && !report.stale && endedAt === undefined ? [report.at + STALE_AFTER_MS - Date.now()] : [],
  );
  const future = times.filter((ms) => ms > 0);
  return future.length > 0 ? Math.min(...future) : undefined;
}

/** Everything that the panel lists, as a picture that a page can wait to see change. */
export class OverviewFeed {
  readonly changes = new Changes();
  /** Announces that a page began or stopped watching. */
  readonly audience = new Changes();
  readonly doubao: DoubaoWatch;
  readonly #runs: Runs;
  readonly #store: RunStore;
  readonly #queues: Queues;
  #changeCount = 0;
  #watchers = 0;

  constructor(home: string, runs: Runs, store: RunStore, queues: Queues) {
    this.doubao = new DoubaoWatch(home);
    this.#runs = runs;
    this.#store = store;
    this.#queues = queues;
    this.changes.subscribe(() => this.#changeCount++);
    runs.changes.subscribe(() => this.changes.announce());
    queues.changes.listen(() => this.changes.announce());
  }

  get isWatched(): boolean {
    return this.#watchers > 0;
  }

  /** The overview, as soon as its revision is not `seen`. */
  async next(seen: string | undefined, caller: Caller, signal: AbortSignal): Promise<Overview> {
    this.#watchers++;
    this.audience.announce();
    try {
      for (;;) {
        const count = this.#changeCount;
        const overview = await this.#read(caller);
        if (overview.revision !== seen || signal.aborted) return overview;
        await this.changes.until(() => this.#changeCount !== count, signal, msUntilStale(overview.items));
        await sleep(GATHER_MS);
      }
    } finally {
      this.#watchers--;
      this.audience.announce();
    }
  }

  async #read(caller: Caller): Promise<Overview> {
    const queue = await this.#readQueue(caller).catch((error: unknown) => messageOf(error));
    // The live run, where there is one, replaces its stored copy.
    const runs = [...this.#store.list(LATEST), ...this.#runs.active().map(({ run }) => run)];
    const runItems = [...new Map(runs.map((run) => [run.id, run])).values()]
      .filter(({ joined }) => joined === undefined)
      .map(runItem);
    const picture = {
      items: [...runItems, ...(Array.isArray(queue) ? queue : [])].sort((a, b) => b.startedAt - a.startedAt),
      doubao: this.doubao.settings(),
      queueError: Array.isArray(queue) ? undefined : queue,
    };
    return { ...picture, revision: createHash('sha256').update(JSON.stringify(picture)).digest('base64url') };
  }

  async #readQueue(caller: Caller): Promise<Item[]> {
    const queue = await this.#queues.of(caller);
    const tasks = [
      ...(await queue.list({ limit: LATEST })),
      ...(await queue.list({ state: 'claimed', limit: LATEST })),
    ];
    return queueItems([...new Map(tasks.map((task) => [task.id, task])).values()], await queue.status.jobs());
  }
}
