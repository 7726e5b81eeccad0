import { MINUTE } from '../shared/duration.ts';
import { clip } from '../shared/text.ts';
import { records, type Engine } from './engine.ts';
import { insertReport, readJob } from './job-rows.ts';
import { assertMayReport, renewed } from './leases.ts';
import { jobAt, judgeReport, type ReportRules, type StoredJob } from './status-rules.ts';
import { lockTask, saveTask } from './task-rows.ts';
import type { Actor, Job, NewReport, Report, ReportOutcome } from './types.ts';

const MAX_ROWS = 1000;

/** Status reports. A job is a task, or any other piece of work that someone gave a name. */
export class StatusBoard {
  readonly #engine: Engine;
  readonly #rules: () => ReportRules;

  constructor(engine: Engine, rules: () => ReportRules) {
    this.#engine = engine;
    this.#rules = rules;
  }

  /** A report on a claimed task renews its lease, even when the report itself is not stored. */
  report(report: NewReport, actor: Actor): Promise<ReportOutcome> {
    const rules = this.#rules();
    const shorten = (text?: string) => text && clip(text, rules.maxMessageChars);
    return this.#engine.transaction(async (tx) => {
      const [owner] = await tx.query<{ id: string }>(
        'SELECT id FROM tasks WHERE id = $1 OR job = $1',
        report.job,
      );
      const task = owner && (await lockTask(tx, owner.id));
      if (task) {
        assertMayReport(task, actor);
        if (task.state === 'done') return 'late';
        await saveTask(tx, renewed(task, tx.now), { quietly: true });
      } else await tx.lock(report.job);

      const name = task?.job ?? report.job;
      const job = await readJob(tx, name);
      const outcome = judgeReport(job, report.state, tx.now, rules);
      if (outcome !== 'stored') return outcome;
      await insertReport(tx, job, {
        ...report,
        job: name,
        message: shorten(report.message),
        step: shorten(report.step),
      });
      return outcome;
    });
  }

  /** The open jobs and those heard from lately, newest first. */
  jobs({ heardWithinMs = MINUTE } = {}): Promise<Job[]> {
    return this.#engine.transaction(async (tx) => {
      const sql = `SELECT record, last_at FROM jobs WHERE open = 1 UNION SELECT record, last_at FROM jobs WHERE last_at > $1
                   ORDER BY last_at DESC LIMIT ${MAX_ROWS}`;
      return (await records<StoredJob>(tx, sql, tx.now - heardWithinMs)).map((job) => jobAt(job, tx.now));
    });
  }

  /** By its name or its task's id. */
  job(name: string): Promise<Job | undefined> {
    return this.#engine.transaction(async (tx) => {
      const [task] = await tx.query<{ job: string }>('SELECT job FROM tasks WHERE id = $1', name);
      const job = await readJob(tx, task?.job ?? name);
      return job && jobAt(job, tx.now);
    });
  }

  /** The latest reports, of one job or of all, oldest first. */
  async reports(job?: string): Promise<Report[]> {
    const where = job === undefined ? '' : 'WHERE job = coalesce((SELECT job FROM tasks WHERE id = $1), $1)';
    const sql = `SELECT record FROM reports ${where} ORDER BY seq DESC LIMIT ${MAX_ROWS}`;
    const values = job === undefined ? [] : [job];
    return (await this.#engine.transaction((tx) => records<Report>(tx, sql, ...values))).reverse();
  }

  /** Phase changes that `markPushed` has not been told of, oldest first. */
  unpushed(job?: string): Promise<Report[]> {
    const sql = `SELECT record FROM reports WHERE unpushed = 1 AND job = coalesce($1, job) ORDER BY seq LIMIT ${MAX_ROWS}`;
    return this.#engine.transaction((tx) => records<Report>(tx, sql, job ?? null));
  }

  async markPushed(report: Report): Promise<void> {
    await this.#engine.transaction((tx) =>
      tx.query('UPDATE reports SET unpushed = 0 WHERE id = $1', report.id),
    );
  }
}
