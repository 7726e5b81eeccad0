import type { DoubaoSettings } from '../doubao/settings.ts';

export type Stage =
  | 'queued'
  | 'running'
  | 'waiting'
  | 'checking'
  | 'completed'
  | 'failed'
  | 'cancelled'
  | 'interrupted'
  | 'pending'
  | 'claimed'
  | 'received'
  | 'started'
  | 'progress';

/** One line of the panel's list. A `job` is work that reports its status but is not in the queue. */
export interface Item {
  kind: 'run' | 'batch' | 'task' | 'job';
  id: string;
  title: string;
  sender?: string;
  /** The name of its folder. */
  project?: string;
  stage: Stage;
  verdict?: 'verified' | 'rejected' | 'unverified';
  /** Unverified for a reason that a person should look at, not merely unchecked. */
  doubtful?: boolean;
  startedAt: number;
  endedAt?: number;
  tokens?: number;
  repairRounds?: number;
  /** The batch that a run belongs to. */
  parent?: string;
  /** What a task or job last reported. */
  report?: { at: number; percent?: number; note?: string; stale: boolean };
}

export interface Overview {
  /** Changes whenever the rest does. */
  revision: string;
  /** Newest first. */
  items: Item[];
  doubao: DoubaoSettings;
  /** Why the queue's tasks are missing, if they are. */
  queueError?: string;
}
