import { join } from 'node:path';
import { SnapshotStore } from '../evidence/snapshots/store.ts';
import { Hosts } from '../harness/hosts.ts';
import { OverviewFeed } from '../overview/feed.ts';
import { Queues } from '../queue/queues.ts';
import type { RunResources } from '../runs/context.ts';
import { Delegation } from '../runs/delegation.ts';
import { Directory } from '../runs/directory.ts';
import { Copies } from '../runs/isolation/copies.ts';
import { outcomeOperations } from '../runs/outcome/outcome.ts';
import { Runs } from '../runs/runs.ts';
import { usageReport } from '../runs/usage.ts';
import { RunStore } from '../store/runs.ts';
import { Succession } from './succession.ts';

/** What the daemon owns, and operations use. */
export interface Services extends RunResources {
  runs: Runs;
  delegation: Delegation;
  outcome: ReturnType<typeof outcomeOperations>;
  directory: Directory;
  overview: OverviewFeed;
  succession: Succession;
  usage(days: number): ReturnType<typeof usageReport>;
  /** Ends every run and child. The daemon exits a moment after this resolves. */
  shutDown(): Promise<void>;
}

export function openServices(home: string, shutDown: () => Promise<void>): Services {
  const store = new RunStore(home);
  const snapshots = new SnapshotStore(join(home, 'snapshots'));
  void snapshots.recover();
  const resources = {
    home,
    store,
    snapshots,
    copies: new Copies(home, snapshots),
    hosts: new Hosts(home),
    queues: new Queues(home),
  };
  const runs = new Runs(resources);
  return {
    ...resources,
    runs,
    delegation: new Delegation(runs, store),
    outcome: outcomeOperations({ ...resources, runs }),
    directory: new Directory(resources, runs),
    overview: new OverviewFeed(home, runs, store, resources.queues),
    succession: new Succession(home, runs, shutDown),
    usage: (days) => usageReport(store, home, days),
    shutDown,
  };
}

export async function closeServices({ snapshots, copies, queues, store }: Services): Promise<void> {
  await Promise.allSettled([snapshots.close(), queues.close()]);
  copies.close();
  store.close();
}
