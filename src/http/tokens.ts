import { createHash, randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { ForemanError } from '../shared/errors.ts';
import { PRIVATE_FOLDER } from '../shared/home.ts';
import { openDatabase } from '../store/database.ts';

/** What a token allows: always the queue, and delegation inside `folders`. */
export interface Grant {
  name: string;
  /** Real, absolute paths. */
  folders: string[];
}

const MIGRATIONS = [
  'CREATE TABLE tokens (name TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, folders TEXT NOT NULL, created_at INTEGER NOT NULL)',
];

// A token is 256 random bits, so a plain hash is as hard to reverse as a slow one.
export const hashToken = (token: string): string => createHash('sha256').update(token).digest('hex');

const toGrant = (row: Record<string, unknown>): Grant => ({
  name: String(row.name),
  folders: JSON.parse(String(row.folders)) as string[],
});

/** The bearer tokens of `serve`. Each request asks anew, so a revoked token stops working at once. */
export class Tokens {
  readonly #db: DatabaseSync;

  constructor(home: string) {
    mkdirSync(home, PRIVATE_FOLDER);
    this.#db = openDatabase(join(home, 'tokens.db'), MIGRATIONS);
  }

  /** Returns the token, which nothing can show again. */
  create({ name, folders }: Grant): string {
    const token = `dshf_${randomBytes(32).toString('base64url')}`;
    const { changes } = this.#db
      .prepare('INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)')
      .run(name, hashToken(token), JSON.stringify(folders), Date.now());
    if (changes > 0) return token;
    throw new ForemanError(
      'conflict',
      `There is already a token named ${name}. Choose another name, or revoke it first.`,
    );
  }

  find(token: string): Grant | undefined {
    const row = this.#db.prepare('SELECT * FROM tokens WHERE hash = ?').get(hashToken(token));
    return row && toGrant(row);
  }

  list(): (Grant & { createdAt: number })[] {
    const rows = this.#db.prepare('SELECT * FROM tokens ORDER BY created_at').all();
    return rows.map((row) => ({ ...toGrant(row), createdAt: Number(row.created_at) }));
  }

  revoke(name: string): void {
    if (this.#db.prepare('DELETE FROM tokens WHERE name = ?').run(name).changes > 0) return;
    throw new ForemanError('not_found', `There is no token named ${name}. See \`dsh-foreman token list\`.`);
  }

  close(): void {
    this.#db.close();
  }
}
