// Reading and writing status reports inside a transaction.
import { randomUUID } from 'node:crypto';
import { records, type Transaction } from './engine.ts';
import { afterReport, type StoredJob } from './status-rules.ts';
import type { NewReport, Report } from './types.ts';

export const readJob = async (tx: Transaction, job: string): Promise<StoredJob | undefined> =>
  (await records<StoredJob>(tx, 'SELECT record FROM jobs WHERE job = $1', job))[0];

export async function insertReport(
  tx: Transaction,
  before: StoredJob | undefined,
  news: NewReport,
): Promise<void> {
  const report: Report = { ...news, id: randomUUID(), at: tx.now };
  const job = afterReport(before, report);
  await tx.query(
    `INSERT INTO jobs VALUES ($1, $2, $3, $4)
     ON CONFLICT (job) DO UPDATE SET open = excluded.open, last_at = excluded.last_at, record = excluded.record`,
    job.job,
    Number(job.open),
    job.lastAt,
    JSON.stringify(job),
  );
  const isPhaseChange = report.state !== 'progress' && report.state !== before?.state;
  await tx.query(
    'INSERT INTO reports (id, job, unpushed, record) VALUES ($1, $2, $3, $4)',
    report.id,
    report.job,
    Number(isPhaseChange),
    JSON.stringify(report),
  );
  await tx.announce({ kind: 'report', job: job.job });
}

/** A job ends with its task, whether or not the holder remembered to say so. */
export async function closeJob(tx: Transaction, name: string, state: 'done' | 'failed'): Promise<void> {
  const job = await readJob(tx, name);
  if (job && !job.terminal) await insertReport(tx, job, { job: name, state, source: 'queue' });
}
