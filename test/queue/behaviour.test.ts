// One suite, run on both engines.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { RETENTION_MS, STALE_AFTER_MS } from '../../src/queue/limits.ts';
import { Queues } from '../../src/queue/queues.ts';
import { TaskQueue } from '../../src/queue/task-queue.ts';
import { REPORT_STATES } from '../../src/queue/types.ts';
import { DAY, MINUTE } from '../../src/shared/duration.ts';
import { makeScratch, removeScratch } from '../support/scratch.ts';
import { startPostgres } from './postgres-server.ts';

const RULES = {
  enabled: REPORT_STATES,
  maxMessageChars: 20,
  minIntervalMs: MINUTE,
  progressMinIntervalMs: 2 * MINUTE,
};
const OK = { status: 'ok', result: 'fine' };
const conflict = { code: 'conflict' };
const scratch = makeScratch();
let postgres;

beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(async () => {
  await postgres.close();
  removeScratch(scratch);
});

describe.each([
  ['SQLite', () => ({ file: join(scratch, 'queue.db') })],
  ['Postgres', async () => ({ url: await postgres.createDatabase() })],
])('on %s', (_engine, locate) => {
  let location, tasks, queue, rules;
  let skippedMs = 0;

  async function open() {
    tasks = await TaskQueue.open(location, () => rules);
    // The engine's clock, plus the time that tests have skipped.
    const { transaction } = tasks.engine;
    tasks.engine.transaction = (work) => transaction((tx) => work({ ...tx, now: tx.now + skippedMs }));
  }
  const skip = (ms) => void (skippedMs += ms);
  const publish = (task = 'work', more = {}) => tasks.publish({ task, source: 'test', queue, ...more });
  const claim = (holder, more = {}) =>
    tasks.claim({ holder, worker: holder, queue, leaseMs: 10 * MINUTE, ...more });
  const lapse = () => skip(11 * MINUTE);
  const report = (job, state, more = {}, actor = { holder: 'shell' }) =>
    tasks.status.report({ job, state, source: 'test', ...more }, actor);

  beforeAll(async () => {
    location = await locate();
    await open();
  });
  afterAll(() => tasks.close());
  beforeEach(() => {
    queue = randomUUID();
    rules = RULES;
  });

  test('tasks are claimed oldest first, and their results read back', async () => {
    const [first, second] = [await publish('one'), await publish('two')];
    expect(first.id).toMatch(/^t-[0-9a-z]+-[0-9a-f]{6}$/);
    expect(await claim('a')).toMatchObject({ id: first.id, task: 'one', state: 'claimed', attempts: 1 });
    expect(await claim('b')).toMatchObject({ id: second.id });
    expect(await claim('c')).toBeUndefined();
    await tasks.complete(first.id, { holder: 'a' }, { status: 'error', result: 'no luck' });
    expect(await tasks.get(first.id)).toMatchObject({
      state: 'done',
      status: 'error',
      result: 'no luck',
      worker: 'a',
    });
    expect((await tasks.list({ queue, limit: 9 })).map((task) => task.state)).toEqual(['done', 'claimed']);
    expect(await tasks.list({ queue, state: 'claimed', limit: 9 })).toMatchObject([{ id: second.id }]);
  });

  test('any text comes back exactly as it was given', async () => {
    const text = `中文 \0 \ud800 '); DROP TABLE tasks; -- $1\r\n`;
    const { id } = await publish(text, { queue: '测试', key: text, source: text });
    expect(await claim('a', { queue: '测试', worker: text })).toMatchObject({ task: text, source: text });
    await tasks.complete(id, { holder: 'a' }, { status: 'ok', result: text });
    expect((await tasks.get(id)).result).toBe(text);
  });

  test('a lease is shown to its claimer only', async () => {
    const { id } = await publish();
    const { lease } = await claim('a');
    expect(JSON.stringify([await tasks.get(id), await tasks.list({ queue, limit: 9 })])).not.toContain(lease);
  });

  test('a task goes only to its target queue', async () => {
    await publish();
    expect(await claim('a', { queue: `${queue}-other` })).toBeUndefined();
  });

  test('a run goes only to a worker that allows its repository, and needs its lease', async () => {
    const { id } = await publish('run', { repository: 'host/a', order: 'details' });
    expect(await claim('puller')).toBeUndefined();
    expect(await claim('w', { repositories: ['host/b'] })).toBeUndefined();
    await expect(tasks.complete(id, { holder: 'puller' }, OK)).rejects.toMatchObject(conflict);
    const { lease } = await claim('w', { repositories: ['host/b', 'host/a'] });
    await expect(tasks.complete(id, { holder: 'w' }, OK)).rejects.toMatchObject(conflict);
    await tasks.complete(id, { holder: 'w', lease }, { ...OK, delivery: 'patch' });
    expect([await tasks.attachment(id, 'order'), await tasks.attachment(id, 'delivery')]).toEqual([
      'details',
      'patch',
    ]);
  });

  test('publishers that race with one key make one task, and other text under that key is refused', async () => {
    const results = await Promise.all(Array.from({ length: 8 }, () => publish('same', { key: 'k' })));
    expect(new Set(results.map((task) => task.id)).size).toBe(1);
    expect(results.filter((task) => !task.repeated)).toHaveLength(1);
    await expect(publish('different', { key: 'k' })).rejects.toMatchObject(conflict);
  });

  test('claimers that race never share a task', async () => {
    const published = await Promise.all(Array.from({ length: 20 }, () => publish()));
    const claims = await Promise.all(Array.from({ length: 30 }, (_, n) => claim(`w${n}`)));
    const ids = (list) => list.flatMap((task) => task?.id ?? []).sort();
    expect(ids(claims)).toEqual(ids(published));
  });

  test('a task that nobody claimed can be completed, once, and is then not offered', async () => {
    const { id } = await publish();
    expect(await tasks.complete(id, { holder: 'a' }, OK)).toMatchObject({ repeated: false });
    expect(await tasks.complete(id, { holder: 'a' }, { status: 'error', result: 'x' })).toMatchObject({
      repeated: true,
    });
    expect(await tasks.get(id)).toMatchObject(OK);
    expect(await claim('b')).toBeUndefined();
  });

  test('an unknown id is not found', async () => {
    await expect(tasks.complete('t-none', { holder: 'a' }, OK)).rejects.toMatchObject({ code: 'not_found' });
    await expect(tasks.wait('t-none')).rejects.toMatchObject({ code: 'not_found' });
  });

  test('only the holder, or whoever has its lease, completes a claimed task', async () => {
    const { id } = await publish();
    const { lease } = await claim('a');
    await expect(tasks.complete(id, { holder: 'b' }, OK)).rejects.toMatchObject(conflict);
    await expect(tasks.complete(id, { holder: 'a', lease: 'wrong' }, OK)).rejects.toMatchObject(conflict);
    expect(await tasks.complete(id, { holder: 'b', lease }, OK)).toMatchObject({ state: 'done' });
  });

  test('after a lapse the old holder is refused at every stage, with or without its lease', async () => {
    const { id } = await publish();
    await publish('younger');
    const { lease } = await claim('old');
    const expectRefusal = async () => {
      for (const actor of [{ holder: 'old' }, { holder: 'old', lease }]) {
        await expect(tasks.complete(id, actor, { status: 'ok', result: 'stale' })).rejects.toMatchObject(
          conflict,
        );
      }
    };
    lapse();
    await expectRefusal();
    expect(await claim('new')).toMatchObject({ id, attempts: 2 });
    await expectRefusal();
    await expect(report(id, 'done', {}, { holder: 'old' })).rejects.toMatchObject(conflict);
    await tasks.complete(id, { holder: 'new' }, OK);
    await expectRefusal();
    expect(await tasks.get(id)).toMatchObject({ result: 'fine', worker: 'new' });
  });

  test('a holder that cannot be told from the old one must show its lease', async () => {
    const { id } = await publish();
    await claim('same');
    lapse();
    const { lease } = await claim('same');
    await expect(tasks.complete(id, { holder: 'same' }, OK)).rejects.toThrow('pass the lease');
    expect(await tasks.complete(id, { holder: 'same', lease }, OK)).toMatchObject({ state: 'done' });
  });

  test('a task is given up once its attempts have lapsed, and handing it back uses none', async () => {
    const { id } = await publish('work', { maxAttempts: 2 });
    await tasks.release(id, { holder: 'polite', lease: (await claim('polite')).lease });
    for (const holder of ['a', 'b']) {
      expect(await claim(holder)).toMatchObject({ id });
      lapse();
    }
    expect(await claim('c')).toBeUndefined();
    expect(await tasks.get(id)).toMatchObject({ state: 'done', status: 'error', reason: 'abandoned' });
    await expect(tasks.complete(id, { holder: 'b' }, OK)).rejects.toMatchObject(conflict);
  });

  test('a cancelled task is neither offered nor completed', async () => {
    const [held, waiting] = [await publish(), await publish()];
    const { lease } = await claim('a');
    await Promise.all([tasks.cancel(held.id), tasks.cancel(waiting.id)]);
    await expect(tasks.complete(held.id, { holder: 'a', lease }, OK)).rejects.toThrow('was cancelled');
    await expect(report(held.id, 'progress', {}, { holder: 'a' })).rejects.toThrow('was cancelled');
    expect(await claim('b')).toBeUndefined();
  });

  test('a blocked claim wakes on a publish, and another when that lease lapses', async () => {
    const blocked = claim('a', { waitMs: MINUTE, leaseMs: 100 });
    const { id } = await publish();
    expect(await blocked).toMatchObject({ id });
    expect(await claim('b', { waitMs: MINUTE })).toMatchObject({ id, attempts: 2 });
  });

  test('a blocked claim that runs out or is abandoned takes nothing', async () => {
    expect(await claim('a', { waitMs: 20 })).toBeUndefined();
    const abandon = new AbortController();
    const { id } = await publish();
    const blocked = claim('a', { waitMs: MINUTE, signal: abandon.signal });
    abandon.abort();
    expect(await blocked).toBeUndefined();
    expect(await tasks.get(id)).toMatchObject({ state: 'pending', attempts: 0 });
  });

  test('a wait returns the result, or the state when it runs out', async () => {
    const { id } = await publish();
    expect(await tasks.wait(id, { waitMs: 20 })).toMatchObject({ state: 'pending' });
    const waiting = tasks.wait(id);
    await tasks.complete(id, { holder: 'a' }, OK);
    expect(await waiting).toMatchObject(OK);
  });

  test('tasks and leases outlive the process', async () => {
    const { id } = await publish();
    await claim('a');
    await tasks.close();
    await open();
    expect(await tasks.complete(id, { holder: 'a' }, OK)).toMatchObject({ state: 'done' });
  });

  test('a report renews the lease, even one that is throttled', async () => {
    const { id } = await publish();
    await claim('a', { leaseMs: 1.5 * MINUTE });
    const outcomes = [];
    for (let round = 0; round < 3; round += 1) {
      skip(MINUTE);
      outcomes.push(await report(id, 'progress'));
    }
    expect(outcomes).toEqual(['stored', 'throttled', 'stored']);
    expect(await tasks.complete(id, { holder: 'a' }, OK)).toMatchObject({ attempts: 1 });
  });

  test('a job sums up its reports, keeps every change of phase, and takes none after a final one', async () => {
    await report(queue, 'started', { step: 'read' });
    await report(queue, 'received');
    await report(queue, 'progress', { percent: 40, message: 'x'.repeat(99) });
    expect(await tasks.status.job(queue)).toMatchObject({
      open: true,
      percent: 40,
      step: 'read',
      message: `${'x'.repeat(19)}…`,
    });
    expect([await report(queue, 'need_input'), await report(queue, 'need_input')]).toEqual([
      'stored',
      'throttled',
    ]);
    expect([await report(queue, 'done'), await report(queue, 'failed')]).toEqual(['stored', 'late']);
    expect(await tasks.status.job(queue)).toMatchObject({
      state: 'done',
      open: false,
      terminal: true,
      percent: 100,
    });
    expect(await tasks.status.reports(queue)).toHaveLength(5);
  });

  test('a state that is switched off is not stored', async () => {
    rules = { ...RULES, enabled: ['done'] };
    expect(await report(queue, 'started')).toBe('disabled');
    expect(await tasks.status.job(queue)).toBeUndefined();
  });

  test('an open job turns stale after ten silent minutes', async () => {
    await report(queue, 'received');
    expect(await tasks.status.job(queue)).toMatchObject({ stale: false });
    skip(STALE_AFTER_MS);
    expect((await tasks.status.jobs()).find(({ job }) => job === queue)).toMatchObject({ stale: true });
  });

  test("reports under a task's id or its job name are one job, which ends with the task", async () => {
    const { id } = await publish('work', { job: queue });
    await expect(publish('other', { job: queue })).rejects.toMatchObject(conflict);
    await claim('a');
    await report(queue, 'started');
    await report(id, 'progress');
    await tasks.complete(id, { holder: 'a' }, { status: 'error', result: '' });
    expect((await tasks.status.reports(id)).map(({ state }) => state)).toEqual([
      'started',
      'progress',
      'failed',
    ]);
  });

  test('each phase change waits to be pushed until it is marked, and progress never does', async () => {
    for (const state of ['started', 'started', 'progress', 'done']) await report(queue, state);
    const [first, ...rest] = await tasks.status.unpushed(queue);
    expect([first, ...rest].map(({ state }) => state)).toEqual(['started', 'done']);
    await tasks.status.markPushed(first);
    expect(await tasks.status.unpushed(queue)).toEqual(rest);
  });

  test('whatever happens in whatever order, only the latest live claim is ever accepted', async () => {
    const step = fc.tuple(fc.constantFrom('claim', 'lapse', 'byId', 'byLease'), fc.nat(5));
    const property = fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 14 }), async (steps) => {
      queue = randomUUID();
      const { id } = await publish('work', { maxAttempts: 100 });
      const claims = [];
      let live, accepted;
      for (const [action, pick] of [['claim', 0], ...steps]) {
        if (action === 'lapse') {
          lapse();
          live = undefined;
        } else if (action === 'claim') {
          const holder = `h${pick % 2}`;
          const got = await claim(holder);
          expect(got !== undefined).toBe(!live && !accepted);
          if (got) claims.push((live = { holder, lease: got.lease }));
        } else {
          const actor = claims[pick % claims.length];
          const shown = action === 'byId' ? { holder: actor.holder } : actor;
          const done = await tasks
            .complete(id, shown, { status: 'ok', result: actor.lease })
            .catch(() => undefined);
          if (done) expect(actor).toBe((accepted ??= live));
          else expect(action === 'byLease' && actor === (accepted ?? live)).toBe(false);
        }
      }
      expect((await tasks.get(id)).result).toBe(accepted?.lease);
    });
    await fc.assert(property, { seed: 8, numRuns: 25 });
  });

  test('finished tasks are deleted after the retention time, and waiting ones kept', async () => {
    const [finished, waiting] = [await publish(), await publish()];
    await tasks.complete(finished.id, { holder: 'a' }, OK);
    skip(RETENTION_MS + DAY);
    expect(await tasks.list({ queue, limit: 9 })).toMatchObject([{ id: waiting.id }]);
  });
});

describe('Postgres alone', () => {
  const open = (url) => TaskQueue.open({ url }, () => RULES);

  test('machines that start together share one queue, and their waits ride out a crash of the server', async () => {
    const url = await postgres.createDatabase();
    const [here, there] = await Promise.all([open(url), open(url)]);
    const blocked = there.claim({ holder: 'b', worker: 'b', waitMs: MINUTE });
    await postgres.crash();
    const failure = await here.counts().catch((error) => error);
    expect(failure).toMatchObject({
      code: 'unavailable',
      message: expect.not.stringContaining('made-up-password'),
    });
    await postgres.start();
    const { id } = await vi.waitFor(() => here.publish({ task: 'work', source: 'test', key: 'k' }), 30_000);
    const waiting = here.wait(id);
    await there.complete((await blocked).id, { holder: 'b' }, OK);
    expect(await waiting).toMatchObject(OK);
    await Promise.all([here.close(), there.close()]);
  });

  test('a caller in a sandbox can read a queue that is open, but cannot have the daemon dial one', async () => {
    const queues = new Queues(scratch);
    const env = { DSH_FOREMAN_QUEUE_URL: await postgres.createDatabase() };
    await expect(queues.of({ env, confined: true })).rejects.toMatchObject({ code: 'refused' });
    const opened = await queues.of({ env });
    expect(await queues.of({ env, confined: true })).toBe(opened);
    await queues.close();
  });

  test('a bad address is named without its password', async () => {
    await expect(open('mysql://me:secret@127.0.0.1/db')).rejects.toThrow('not a Postgres address');
    const missing = open(`${await postgres.createDatabase()}_missing`);
    await expect(missing).rejects.toThrow(
      /postgres:\/\/127.0.0.1:\d+\/queue\d+_missing failed: database .* does not exist/,
    );
  });
});
