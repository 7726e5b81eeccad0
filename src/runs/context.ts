import type { SnapshotStore } from '../evidence/snapshots/store.ts';
import type { ConnectedHost } from '../harness/connected-host.ts';
import type { Hosts } from '../harness/hosts.ts';
import type { Queues } from '../queue/queues.ts';
import type { Changes } from '../shared/changes.ts';
import type { RunStore } from '../store/runs.ts';
import type { Copies } from './isolation/copies.ts';
import type { Run } from './run.ts';
import type { Runs } from './runs.ts';
import type { Tally } from './tally.ts';

/** What every run shares. */
export interface RunResources {
  home: string;
  store: RunStore;
  snapshots: SnapshotStore;
  copies: Copies;
  queues: Queues;
  hosts: Hosts;
}

export interface RunServices extends RunResources {
  readonly runs: Runs;
}

/** What the stages of one run work with. */
export interface RunContext extends RunServices {
  readonly run: Run;
  readonly host: ConnectedHost;
  readonly env: Record<string, string>;
  readonly tally: Tally;
  /** Aborts when the run is stopped. */
  readonly signal: AbortSignal;
  /** Announces every event of the session, every new prompt, and the loss of the host. */
  readonly changes: Changes;
  /** Stores the run and tells its waiters. */
  save(): void;
  /** A line of progress. */
  report(line: string): void;
  /** Starts following the session, first catching up on what it logged while no daemon did. */
  watch(): Promise<void>;
  /** Sends the prompts that are still owed. */
  deliver(): Promise<void>;
}
