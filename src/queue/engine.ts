import type { Change } from './types.ts';

export type SqlValue = string | number | null;

/** A task's place in line. Tasks wait in lanes, oldest first, and a claim names the lanes that it takes from. */
export interface Ticket {
  id: string;
  lane: string;
}

export interface Transaction {
  /** The engine's clock, so that machines whose own clocks differ agree on when a lease lapses. */
  now: number;
  /** Runs SQL that both engines understand, with `$1`, `$2`, ... for values. */
  query<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]>;
  /** Keeps every other transaction that locks the same name waiting until this one ends. */
  lock(name: string): Promise<unknown>;
  announce(change: Change): Promise<unknown>;
  enqueue(ticket: Ticket): Promise<unknown>;
  /** The id of the lane's oldest waiting task, which no other transaction will be given. */
  take(lane: string): Promise<string | undefined>;
  /** Returns a taken task to its old place in line. */
  requeue(ticket: Ticket): Promise<unknown>;
  retire(ticket: Ticket): Promise<unknown>;
}

/** Storage, order and notification. The rules of leases and reports lie above it, the same for every engine. */
export interface Engine {
  kind: 'sqlite' | 'postgres';
  /** The file, or the server's address without its password. */
  location: string;
  /** `work` may be run again, and must not start another transaction. Throws `unavailable` during an outage. */
  transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Runs at most `width` pieces of work at once, in the order of arrival. */
export function turnstile(width: number): <T>(work: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let free = width;
  return async (work) => {
    if (free > 0) free -= 1;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free += 1;
    }
  };
}

/**
 * Columns exist to be searched; the rest of a row is JSON, which also carries the characters that Postgres
 * refuses in text. Long texts lie apart, so that renewing a lease never rewrites them.
 */
export const migrations = (serialKey: string): string[] => [
  `CREATE TABLE tasks (
     seq ${serialKey}, id TEXT NOT NULL UNIQUE, job TEXT NOT NULL UNIQUE, queue TEXT NOT NULL, lane TEXT NOT NULL,
     state TEXT NOT NULL, key TEXT UNIQUE, lease_until DOUBLE PRECISION, completed_at DOUBLE PRECISION,
     record TEXT NOT NULL);
   CREATE INDEX tasks_by_state ON tasks (state, seq);
   CREATE INDEX tasks_waiting ON tasks (lane, state, seq) WHERE state = 'pending';
   CREATE INDEX tasks_leased ON tasks (lease_until) WHERE lease_until IS NOT NULL;
   CREATE INDEX tasks_finished ON tasks (completed_at) WHERE completed_at IS NOT NULL;
   CREATE TABLE texts (
     task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE, kind TEXT NOT NULL, record TEXT NOT NULL,
     PRIMARY KEY (task, kind));
   CREATE TABLE jobs (job TEXT PRIMARY KEY, open INTEGER NOT NULL, last_at DOUBLE PRECISION NOT NULL, record TEXT NOT NULL);
   CREATE INDEX jobs_by_time ON jobs (last_at);
   CREATE INDEX jobs_open ON jobs (open) WHERE open = 1;
   CREATE TABLE reports (
     seq ${serialKey}, id TEXT NOT NULL UNIQUE, job TEXT NOT NULL REFERENCES jobs (job) ON DELETE CASCADE,
     unpushed INTEGER NOT NULL, record TEXT NOT NULL);
   CREATE INDEX reports_by_job ON reports (job, seq);
   CREATE INDEX reports_unpushed ON reports (seq) WHERE unpushed = 1;`,
];

/** The parsed `record` column of each row. */
export async function records<T>(tx: Transaction, sql: string, ...values: SqlValue[]): Promise<T[]> {
  const rows = await tx.query<{ record: string }>(sql, ...values);
  return rows.map((row) => JSON.parse(row.record) as T);
}
