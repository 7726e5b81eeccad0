import { hash as digest } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { setImmediate } from 'node:timers/promises';
import { ForemanError } from '../../shared/errors.ts';
import { PRIVATE_FOLDER } from '../../shared/home.ts';
import { openDatabase, transaction } from '../../store/database.ts';
import { MAX_STORE_BYTES, RETENTION_DAYS } from './limits.ts';

const MIGRATIONS = [
  `CREATE TABLE objects (hash TEXT NOT NULL UNIQUE, data BLOB NOT NULL);
   CREATE TABLE snapshots (id TEXT PRIMARY KEY, taken_at INTEGER NOT NULL);
   CREATE TABLE pins (owner TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (owner, id));
   CREATE TABLE writes (owner TEXT NOT NULL, folder TEXT NOT NULL, updates TEXT NOT NULL,
                        written_at INTEGER NOT NULL, finished INTEGER NOT NULL);
   CREATE TABLE scans (path TEXT PRIMARY KEY, rules TEXT NOT NULL, names TEXT NOT NULL, stats BLOB NOT NULL,
                       files TEXT NOT NULL, folders TEXT NOT NULL, tree TEXT NOT NULL)`,
];

const SLICE_MS = 20;
export const HASH_LENGTH = 32;

/** Synchronous work that yields wherever it may be paused. */
export type Work<T> = Generator<typeof COMMIT | void, T, void>;

/** Yielded to have everything so far stored before the work goes on. */
export const COMMIT = Symbol('commit');

export const hashOf = (data: string | Uint8Array): string => digest('sha256', data).slice(0, HASH_LENGTH);

export const contentsGone = (): ForemanError =>
  new ForemanError(
    'not_found',
    `The kept file contents are gone: they are kept for ${RETENTION_DAYS} days, and up to ${MAX_STORE_BYTES / 2 ** 30} GB in all.`,
  );

/** File contents and folder listings, each stored once under its hash. */
export class Objects {
  readonly #db: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  constructor(directory: string) {
    mkdirSync(directory, PRIVATE_FOLDER);
    this.#db = openDatabase(join(directory, 'snapshots.db'), MIGRATIONS);
    // Lets pruning give space back. It takes a VACUUM to switch on, which is free while the file is empty.
    if (this.sql('PRAGMA auto_vacuum').all()[0]?.auto_vacuum === 0) {
      this.#db.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM');
    }
    this.#db.exec('PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = 33554432');
  }

  sql(text: string): StatementSync {
    let statement = this.#statements.get(text);
    if (!statement) this.#statements.set(text, (statement = this.#db.prepare(text)));
    return statement;
  }

  /** Returns whether the contents were new. */
  insert(hash: string, data: Uint8Array): boolean {
    return this.sql("INSERT OR IGNORE INTO objects VALUES (?, coalesce(?, x''))").run(hash, data).changes > 0;
  }

  put(data: Uint8Array): string {
    const hash = hashOf(data);
    this.insert(hash, data);
    return hash;
  }

  putJson(value: unknown): string {
    return this.put(Buffer.from(JSON.stringify(value)));
  }

  get(hash: string): Buffer | undefined {
    const data = this.sql('SELECT data FROM objects WHERE hash = ?').get(hash)?.data;
    return data instanceof Uint8Array ? Buffer.from(data.buffer, data.byteOffset, data.length) : undefined;
  }

  require(hash: string): Buffer {
    const data = this.get(hash);
    if (!data) throw contentsGone();
    return data;
  }

  json<T>(hash: string): T {
    return JSON.parse(this.require(hash).toString()) as T;
  }

  /**
   * Runs work in short slices, one transaction each, and lets the event loop turn between them.
   * Synchronous file calls are several times faster than their promised forms.
   */
  async run<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    for (;;) {
      signal?.throwIfAborted();
      const step = transaction(this.#db, () => {
        const deadline = performance.now() + SLICE_MS;
        let next = work.next();
        while (!next.done && next.value !== COMMIT && performance.now() < deadline) next = work.next();
        return next;
      });
      if (step.done) return step.value;
      await setImmediate();
    }
  }

  close(): void {
    this.#db.close();
  }
}
