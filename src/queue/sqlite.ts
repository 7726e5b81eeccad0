import type { StatementSync } from 'node:sqlite';
import { openDatabase } from '../store/database.ts';
import { migrations, turnstile, type Engine, type SqlValue, type Transaction } from './engine.ts';
import type { Change } from './types.ts';

const nothingToDo = () => Promise.resolve();

/** Only the daemon opens the file, so announcements need not leave the process. */
export function openSqlite(path: string, onChange: (change: Change) => void): Engine {
  const db = openDatabase(path, migrations('INTEGER PRIMARY KEY'));
  const statements = new Map<string, StatementSync>();
  const inTurn = turnstile(1);

  async function query<Row>(sql: string, ...values: SqlValue[]): Promise<Row[]> {
    const statement = statements.get(sql) ?? db.prepare(sql);
    statements.set(sql, statement);
    return statement.all(Object.fromEntries(values.map((value, index) => [`$${index + 1}`, value]))) as Row[];
  }

  async function take(lane: string) {
    const sql = `SELECT id FROM tasks WHERE lane = $1 AND state = 'pending' ORDER BY seq LIMIT 1`;
    return (await query<{ id: string }>(sql, lane))[0]?.id;
  }

  async function transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    const changes: Change[] = [];
    db.exec('BEGIN IMMEDIATE');
    try {
      const result = await work({
        now: Date.now(),
        query,
        take,
        announce: async (change) => void changes.push(change),
        // One transaction runs at a time, and a task's state is its place in line.
        lock: nothingToDo,
        enqueue: nothingToDo,
        requeue: nothingToDo,
        retire: nothingToDo,
      });
      db.exec('COMMIT');
      changes.forEach(onChange);
      return result;
    } finally {
      if (db.isTransaction) db.exec('ROLLBACK');
    }
  }

  return {
    kind: 'sqlite',
    location: path,
    transaction: (work) => inTurn(() => transaction(work)),
    close: () => inTurn(async () => db.close()),
  };
}
