import type { Queues } from '../queue/queues.ts';

/** What the daemon owns, and operations use. */
export interface Services {
  home: string;
  queues: Queues;
}
