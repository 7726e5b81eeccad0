import { join, sep } from 'node:path';
import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import type { Tokens } from '../harness/host.ts';
import { projectOf, type Baseline, type Run } from '../runs/run.ts';
import { openDatabase, transaction } from './database.ts';

const MIGRATIONS = [
  `CREATE TABLE runs (
     position INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     request_id TEXT NOT NULL UNIQUE,
     caller_id TEXT NOT NULL,
     session_id TEXT NOT NULL,
     cwd TEXT NOT NULL,
     joined TEXT,
     started_at INTEGER,
     ended_at INTEGER,
     record TEXT NOT NULL
   );
   CREATE INDEX runs_by_caller ON runs (caller_id);
   CREATE INDEX runs_by_session ON runs (session_id);
   CREATE INDEX runs_by_end ON runs (ended_at);
   CREATE INDEX runs_by_leader ON runs (joined) WHERE joined IS NOT NULL;
   CREATE TABLE baselines (key TEXT PRIMARY KEY, at INTEGER NOT NULL, record TEXT NOT NULL);
   -- Holds no task text, and outlives the runs.
   CREATE TABLE usage (
     run_id TEXT NOT NULL,
     model TEXT NOT NULL,
     at INTEGER NOT NULL,
     folder TEXT NOT NULL,
     input INTEGER NOT NULL,
     cached INTEGER NOT NULL,
     output INTEGER NOT NULL,
     PRIMARY KEY (run_id, model)
   );
   CREATE INDEX usage_by_time ON usage (at);`,
];

export interface UsageRow extends Tokens {
  day: string;
  model: string;
  folder: string;
}

export class RunStore {
  readonly #db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(home: string) {
    this.#db = openDatabase(join(home, 'runs.db'), MIGRATIONS);
    // Expired task text is overwritten, not just unlinked.
    this.#db.exec('PRAGMA secure_delete = FAST');
  }

  #sql(text: string): StatementSync {
    const statement = this.#statements.get(text) ?? this.#db.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  #select(clauses: string, ...values: SQLInputValue[]): Run[] {
    return this.#sql(`SELECT record FROM runs ${clauses}`)
      .all(...values)
      .map(({ record }) => JSON.parse(String(record)) as Run);
  }

  /** All or none. */
  save(...runs: Run[]): void {
    transaction(this.#db, () => {
      for (const run of runs) {
        this.#sql(
          `INSERT INTO runs (id, request_id, caller_id, session_id, cwd, joined, started_at, ended_at, record)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET
             joined = excluded.joined, started_at = excluded.started_at, ended_at = excluded.ended_at, record = excluded.record`,
        ).run(
          run.id,
          run.requestId,
          run.callerId,
          run.sessionId,
          run.cwd,
          run.joined ?? null,
          run.startedAt ?? null,
          run.endedAt ?? null,
          JSON.stringify(run),
        );
        if (run.endedAt === undefined || run.remote?.ranHere) continue;
        for (const [model, { input, cached, output }] of Object.entries(run.transcript.tokensByModel)) {
          this.#sql('INSERT OR REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?)').run(
            run.id,
            model,
            run.endedAt,
            projectOf(run),
            input,
            cached,
            output,
          );
        }
      }
    });
  }

  get(id: string): Run | undefined {
    return this.#select('WHERE id = ?', id)[0];
  }

  byRequest(requestId: string): Run | undefined {
    return this.#select('WHERE request_id = ?', requestId)[0];
  }

  latestOf(callerId: string): Run | undefined {
    return this.#select('WHERE caller_id = ? ORDER BY position DESC LIMIT 1', callerId)[0];
  }

  /** Newest first. */
  list(limit: number, sessionId?: string): Run[] {
    return sessionId === undefined
      ? this.#select('ORDER BY position DESC LIMIT ?', limit)
      : this.#select('WHERE session_id = ? ORDER BY position DESC LIMIT ?', sessionId, limit);
  }

  /** The session's latest run that got as far as its first message. */
  lastStartedIn(sessionId: string): Run | undefined {
    return this.#select(
      'WHERE session_id = ? AND started_at IS NOT NULL ORDER BY position DESC LIMIT 1',
      sessionId,
    )[0];
  }

  /** Oldest first. */
  unfinished(): Run[] {
    return this.#select('WHERE ended_at IS NULL AND joined IS NULL ORDER BY position');
  }

  /** Runs of other sessions that worked in the same folder, or one around or inside it, since this one started. */
  overlapping({ sessionId, cwd, startedAt }: Run): { run_id: string; session_id: string }[] {
    if (startedAt === undefined) return [];
    return this.#sql(
      `SELECT id AS run_id, session_id FROM runs
       WHERE (ended_at IS NULL OR ended_at > :since) AND started_at IS NOT NULL AND session_id != :session
         AND (instr(cwd || :sep, :folder) = 1 OR instr(:folder, cwd || :sep) = 1)`,
    ).all({ since: startedAt, session: sessionId, folder: cwd + sep, sep }) as {
      run_id: string;
      session_id: string;
    }[];
  }

  baseline(key: string): Baseline | undefined {
    const row = this.#sql('SELECT record FROM baselines WHERE key = ?').get(key);
    return row && (JSON.parse(String(row.record)) as Baseline);
  }

  saveBaseline(key: string, baseline: Baseline): void {
    this.#sql('INSERT OR REPLACE INTO baselines VALUES (?, ?, ?)').run(
      key,
      Date.now(),
      JSON.stringify(baseline),
    );
  }

  usageSince(time: number): UsageRow[] {
    return this.#sql(
      `SELECT date(at / 1000, 'unixepoch', 'localtime') AS day, model, folder,
              sum(input) AS input, sum(cached) AS cached, sum(output) AS output
       FROM usage WHERE at >= ? GROUP BY day, model, folder ORDER BY day DESC`,
    ).all(time) as unknown as UsageRow[];
  }

  /** Deletes what ended before a time, and returns the ids of the runs. */
  expire(time: number): string[] {
    return transaction(this.#db, () => {
      this.#sql('DELETE FROM baselines WHERE at < ?').run(time);
      this.#sql('DELETE FROM runs WHERE joined IN (SELECT id FROM runs WHERE ended_at < ?)').run(time);
      return this.#sql('DELETE FROM runs WHERE ended_at < ? RETURNING id')
        .all(time)
        .map(({ id }) => String(id));
    });
  }

  close(): void {
    this.#db.close();
  }
}
