import { join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { openDatabase } from '../store/database.ts';
import type { ClientSeen } from './types.ts';

const MAX_CLIENTS = 200;

const MIGRATIONS = [
  `CREATE TABLE clients (
     name TEXT NOT NULL, transport TEXT NOT NULL, version TEXT NOT NULL, protocolVersion TEXT,
     firstSeenAt INTEGER NOT NULL, lastSeenAt INTEGER NOT NULL, initializations INTEGER NOT NULL,
     PRIMARY KEY (name, transport))`,
];

export type Handshake = Pick<ClientSeen, 'name' | 'version' | 'transport' | 'protocolVersion'>;

/** The MCP clients that have connected to this machine to use the queue. */
export class ClientLog {
  readonly #db: DatabaseSync;

  constructor(home: string) {
    this.#db = openDatabase(join(home, 'clients.db'), MIGRATIONS);
  }

  record({ name, transport, version, protocolVersion }: Handshake): void {
    const now = Date.now();
    this.#db
      .prepare(
        `INSERT INTO clients VALUES (?, ?, ?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET version = excluded.version,
         protocolVersion = excluded.protocolVersion, lastSeenAt = excluded.lastSeenAt, initializations = initializations + 1`,
      )
      .run(name, transport, version, protocolVersion ?? null, now, now);
    this.#db.exec(
      `DELETE FROM clients WHERE rowid NOT IN (SELECT rowid FROM clients ORDER BY lastSeenAt DESC LIMIT ${MAX_CLIENTS})`,
    );
  }

  /** The most recent first. */
  list(): ClientSeen[] {
    const rows = this.#db.prepare('SELECT * FROM clients ORDER BY lastSeenAt DESC').all();
    return rows.map((row) => ({ ...row, protocolVersion: row.protocolVersion ?? undefined }) as ClientSeen);
  }

  close(): void {
    this.#db.close();
  }
}
