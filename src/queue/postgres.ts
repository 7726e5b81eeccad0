import { createHash } from 'node:crypto';
import { PgBoss, type Db } from 'pg-boss';
import { DAY, MINUTE, SECOND } from '../shared/duration.ts';
import { codeOf, ForemanError, messageOf } from '../shared/errors.ts';
import {
  migrations,
  turnstile,
  type Engine,
  type SqlValue,
  type Ticket,
  type Transaction,
} from './engine.ts';
import type { Change } from './types.ts';

const SCHEMA = 'dsh_foreman';
const CHANNEL = 'dsh_foreman_changes';
const TRANSACTIONS_AT_ONCE = 4;
const DEADLOCK = '40P01';
const DAY_SECONDS = DAY / SECOND;

// pg-boss fixes a job's time limit when it is sent and looks for lapses once a minute. Here the claimer chooses the
// lease, so the task's own row holds it, and pg-boss is given the longest limits that it takes.
const LANE_OPTIONS = {
  retryLimit: 1_000_000,
  expireInSeconds: 14 * DAY_SECONDS,
  retentionSeconds: 10_000 * DAY_SECONDS,
  deleteAfterSeconds: 3600,
};

// The idle limit frees the locks of a machine that froze in the middle of a transaction.
const PREAMBLE = `SELECT set_config('search_path', '${SCHEMA}', true),
  set_config('idle_in_transaction_session_timeout', '60s', true),
  round(extract(epoch FROM clock_timestamp()) * 1000)::float8 AS now`;

const digest = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 32);
const jobId = ({ id }: Ticket) => digest(id).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

function withoutSecrets(url: string): string {
  const parsed = URL.parse(url);
  if (parsed && /^postgres(ql)?:$/.test(parsed.protocol))
    return `postgres://${parsed.host}${parsed.pathname}`;
  throw new ForemanError(
    'invalid_input',
    'DSH_FOREMAN_QUEUE_URL is not a Postgres address. Write it like postgres://user:password@host:5432/database, ' +
      'with special characters percent-encoded, or unset it to use the queue on this machine.',
  );
}

async function migrate(tx: Transaction, location: string): Promise<void> {
  const steps = migrations('BIGSERIAL PRIMARY KEY');
  await tx.lock('migrations');
  await tx.query('CREATE TABLE IF NOT EXISTS migrations (step INTEGER PRIMARY KEY)');
  const applied = (await tx.query('SELECT step FROM migrations')).length;
  if (applied > steps.length) {
    throw new ForemanError('unavailable', `${location} was written by a newer dsh-foreman. Update this one.`);
  }
  for (const [step, sql] of steps.entries()) {
    if (step >= applied) await tx.query(`${sql}; INSERT INTO migrations VALUES (${step})`);
  }
}

/** pg-boss keeps the lanes and the connections; each of its calls joins the transaction that changes the task. */
export async function openPostgres(url: string, onChange: (change: Change) => void): Promise<Engine> {
  const location = withoutSecrets(url);
  const driverOptions = { keepAlive: true, query_timeout: 2 * MINUTE };
  const boss = new PgBoss({
    ...driverOptions,
    connectionString: url,
    application_name: 'dsh-foreman',
    schema: SCHEMA,
    // pg-boss looks lanes up on a connection of its own while ours is open.
    max: TRANSACTIONS_AT_ONCE + 1,
    schedule: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
  });
  boss.on('error', () => {
    // Lost idle connections and missed maintenance: both are retried, and a call that needs the server reports it.
  });
  const pool = boss.getDb() as Required<Db>;
  const inTurn = turnstile(TRANSACTIONS_AT_ONCE);
  const knownLanes = new Set<string>();

  const explain = (error: unknown) =>
    error instanceof ForemanError
      ? error
      : new ForemanError(
          'unavailable',
          `The queue at ${location} failed: ${messageOf(error) || codeOf(error)}. ` +
            'Check that Postgres is running and that DSH_FOREMAN_QUEUE_URL is right.',
        );

  async function queueOf(lane: string): Promise<string> {
    const name = digest(lane);
    if (!knownLanes.has(name)) await boss.createQueue(name, LANE_OPTIONS);
    knownLanes.add(name);
    return name;
  }

  async function begin(db: Db): Promise<Transaction> {
    const query = async <Row>(sql: string, ...values: SqlValue[]) =>
      (await db.executeSql(sql, values)).rows as Row[];
    const [clock] = await query<{ now: number }>(PREAMBLE);
    return {
      now: Number(clock?.now),
      query,
      lock: (name) => query('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', name),
      announce: (change) => query('SELECT pg_notify($1, $2)', CHANNEL, JSON.stringify(change)),
      enqueue: async (ticket) =>
        boss.send(await queueOf(ticket.lane), { id: ticket.id }, { id: jobId(ticket), db }),
      take: async (lane) => (await boss.fetch<{ id: string }>(await queueOf(lane), { db }))[0]?.data.id,
      requeue: (ticket) => boss.fail(digest(ticket.lane), jobId(ticket), null, { db }),
      retire: (ticket) =>
        boss.complete(digest(ticket.lane), jobId(ticket), null, { db, includeQueued: true }),
    };
  }

  async function transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    const handle = await pool.beginTransaction();
    try {
      const result = await work(await begin(handle.db));
      await handle.commit();
      return result;
    } catch (error) {
      await handle.rollback();
      // A claim locks the job and then the task; ending a task that is still waiting does the reverse.
      if (codeOf(error) === DEADLOCK) return transaction(work);
      throw error;
    }
  }

  try {
    await boss.start();
    await transaction((tx) => migrate(tx, location));
    const listener = await pool.listen(
      CHANNEL,
      (payload) => onChange(JSON.parse(payload) as Change),
      () => onChange({ kind: 'resync' }),
    );
    return {
      kind: 'postgres',
      location,
      transaction: (work) => inTurn(() => transaction(work)).catch((error) => Promise.reject(explain(error))),
      async close() {
        await listener.close();
        await boss.stop({ graceful: false });
      },
    };
  } catch (error) {
    await boss.stop({ graceful: false });
    throw explain(error);
  }
}
