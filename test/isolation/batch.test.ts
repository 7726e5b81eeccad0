import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { launchBrowser, openWindow } from '../panel/window.ts';
import { gate, read, sharedWorld } from '../support/delegation.ts';
import { eventually, openHarness } from '../support/harness.ts';
import { connectMcp, runIdIn } from '../support/mcp.ts';
import { writeFiles } from '../support/scratch.ts';
import { call, httpError, say, shell, stall, write } from '../support/scripted-model.ts';
import { exists, holds } from './support.ts';

const world = sharedWorld();

const overwrite = (path, text) => shell(`node -e "fs.writeFileSync('${path}','${text}')"`);
let count = 0;
function task(id, steps, more = {}) {
  const message = `task number ${++count}.`;
  world.model.on(message, ...steps);
  return { id, message, ...more };
}
function batch(cwd, content, ...flags) {
  const file = join(world.scratch, `batch-${++count}.json`);
  fs.writeFileSync(file, JSON.stringify(content));
  return world.json(['batch', file, '--no-review', ...flags], { cwd });
}
const byId = ({ runs }) => Object.fromEntries(runs.map((run) => [run.id, run]));

describe('a batch', () => {
  test('runs tasks side by side, starts a dependant from its result, reviews and applies the whole', async () => {
    const cwd = world.project({ old: '' });
    const [first, second] = [gate(write('a', '1')), gate(write('b', '1'))];
    void Promise.all([first.reached, second.reached]).then(() => [first.open(), second.open()]);
    const tasks = [
      task('c', [shell(`node -e "fs.renameSync('a','c')"`)], { after: ['a'], checks: [exists('c')] }),
      task('a', [first.step], { checks: [exists('a')] }),
      task('b', [second.step], { checks: [exists('b')] }),
    ];
    world.model.on('independent reviewer', ({ text }) => {
      const change = /<changes>\n\w+ (\w+)/.exec(text)[1];
      return call('structured_output', {
        requirements: [{ number: 1, text: 'Done', status: 'met', change }],
      });
    });
    const { tool } = await connectMcp(world, { cwd });
    const { text } = await tool('dsh_batch', { tasks, checks: [exists('b', 'c')] });
    expect(text).toMatch(/^verified .*\nApplied to your folder.\nTasks:\n {2}a: verified, 1 file, merged\n/);
    expect(fs.readdirSync(cwd)).toEqual(['b', 'c', 'old']);
    const titles = (await world.json(['sessions'])).map(({ title }) => title);
    expect(titles).toContainEqual(expect.stringMatching(/^project-\d+ · Batch of 3: b$/));

    await tool('dsh_revert', { run_id: runIdIn(text) });
    expect(fs.readdirSync(cwd)).toEqual(['old']);
  });

  test('reads YAML as users save it, and counts the tokens of its tasks', async () => {
    const cwd = world.project();
    const { message } = task('1', [write('a', '1')]);
    writeFiles(world.scratch, {
      'tasks.yml': `\uFEFF# 任务\r\ntimeout: 5m\r\ntasks:\r\n  - id: 1\r\n    message: ${message}\r\n`,
    });
    const result = await world.json(
      ['batch', '../tasks.yml', '--no-review', '--check', exists('a'), '--isolate'],
      { cwd },
    );
    expect(result).toMatchObject({
      ok: true,
      verdict: 'verified',
      isolation: { applied: false },
      usage: { outputTokens: 20 },
    });
    expect(result.runs).toMatchObject([{ id: '1', verdict: 'verified' }]);
    expect(fs.readdirSync(cwd)).toEqual([]);
  });

  test.each([
    [
      [
        { id: 'a', after: ['b'] },
        { id: 'b', after: ['a'] },
      ],
      'cycle: a -> b -> a',
    ],
    [[{ id: 'a', after: ['z'] }], '"z", which is unknown'],
    [[{ id: 'a' }, { id: 'a' }], 'Two tasks have the id "a"'],
    [[{ id: 'a' }, { id: 'b', model: 'no-such-model' }], 'no-such-model'],
    [[{ id: 'a', check: 'x' }], 'unknown key "check"'],
    [[], 'tasks is empty'],
  ])('refuses a bad plan before anything starts (%#)', async (tasks, error) => {
    const cwd = world.project();
    const result = await batch(cwd, { tasks: tasks.map((entry) => ({ ...entry, message: 'never sent' })) });
    expect(result).toMatchObject({
      exit_code: 2,
      run_id: null,
      runs: [],
      error: expect.stringContaining(error),
    });
    expect((await world.json(['copies'])).filter((copy) => copy.cwd === cwd)).toEqual([]);
  });

  test('a failed task blocks only its dependants, and keeps the batch from verified', async () => {
    const cwd = world.project();
    const tasks = [
      task('good', [write('good', '1')], { checks: [exists('good')] }),
      task('bad', [write('bad', '1')], { checks: [exists('never')] }),
      task('blocked', [write('blocked', '1')], { after: ['bad'] }),
    ];
    const result = await batch(cwd, { tasks }, '--repair', '0', '--parallel', '1');
    expect(result).toMatchObject({
      exit_code: 3,
      verdict: 'unverified',
      verdict_reasons: ['2 tasks not merged'],
    });
    expect(byId(result)).toMatchObject({ bad: { verdict: 'rejected' }, blocked: { state: 'blocked' } });
    expect(fs.readdirSync(cwd)).toEqual(['good']);
    const kept = (await world.json(['copies'])).filter(
      (copy) => copy.cwd === cwd && copy.unapplied_files > 0,
    );
    expect(kept).toMatchObject([{ run_id: byId(result).bad.run_id }]);
  });

  test('a worker resolves a conflict, and the merged whole is repaired', async () => {
    const cwd = world.project({ 'a.txt': 'original' });
    const tasks = [task('a', [overwrite('a.txt', 'left')]), task('b', [overwrite('a.txt', 'right')])];
    world.model.on('Resolve a merge conflict', overwrite('a.txt', 'left right'));
    world.model.on('is not done yet', write('glue', '1'));
    const result = await batch(cwd, { tasks, checks: [holds('a.txt', 'left right'), exists('glue')] });
    expect(result).toMatchObject({ verdict: 'verified', evidence: { repair_rounds: 1 } });
    expect(result.runs.flatMap(({ conflicts = [] }) => conflicts)).toEqual(['a.txt']);
    expect([read(cwd, 'a.txt'), read(cwd, 'glue')]).toEqual(['left right', '1']);
  });

  test('a task whose conflict stays unresolved is left out, markers and all', async () => {
    const cwd = world.project({ text: 'original' });
    const tasks = [
      task('a', [overwrite('text', 'left')]),
      task('b', [overwrite('text', 'right'), write('extra', '')]),
    ];
    world.model.on('Resolve a merge conflict', say('All resolved!'));
    const result = await batch(cwd, { tasks }, '--parallel', '1');
    expect(byId(result).b).toMatchObject({ merged: false, problem: 'its merge conflict was not resolved' });
    expect([fs.readdirSync(cwd), read(cwd, 'text')]).toEqual([['text'], 'left']);
  });

  test("a task's open flag keeps the batch from verified", async () => {
    const tasks = [task('a', [write('a', '1'), write('stray', '1')], { scope: ['a'] })];
    const result = await batch(world.project(), { tasks, checks: [exists('a')] });
    expect(result).toMatchObject({ exit_code: 3, verdict_reasons: ['1 task with an open flag'] });
  });

  test("a task's check that did not pass keeps the batch from verified, unless the whole passes it", async () => {
    const tool = `node -e "fs.writeFileSync('tool','#!/bin/sh',{mode:0o755})"`;
    const needsTool = task('a', [write('a', '1')], { checks: ['./tool'] });
    const alone = await batch(world.project(), { tasks: [needsTool], checks: [exists('a')] });
    expect(alone).toMatchObject({ exit_code: 3, verdict_reasons: ['1 task with a check that did not pass'] });
    const together = await batch(world.project(), { tasks: [needsTool, task('b', [shell(tool)])] });
    expect(together.verdict).toBe('verified');
  });

  test("a task whose worker did nothing is judged with the whole, beside the others' requirements", async () => {
    const tasks = [
      task('a', [write('a', '1')], { requirements: ['There is an a'] }),
      task('idle', [say('I would rather not.')]),
    ];
    world.model.on('independent reviewer', () =>
      call('structured_output', {
        requirements: [
          { number: 1, text: 'There is an a', status: 'met', change: 'a' },
          { number: 2, text: 'The other', status: 'unmet' },
        ],
      }),
    );
    const { tool } = await connectMcp(world, { cwd: world.project() });
    const { text } = await tool('dsh_batch', { tasks, checks: [exists('a')], repair: 0 });
    expect(text).toMatch(/^rejected: 1 requirement unmet[^]*Task "idle"/);
  });

  test("a read-only client's batch writes nothing", async () => {
    const cwd = world.project();
    const { tool } = await connectMcp(world, { cwd });
    const meta = { 'x-codex-turn-metadata': { sandbox_mode: 'read-only' } };
    const { text } = await tool('dsh_batch', { tasks: [task('a', [write('a', '1')])] }, { meta });
    expect([fs.readdirSync(cwd), text]).toEqual([[], expect.stringContaining('read-only')]);
  });

  test("each task's request to leave the sandbox goes to a person, and no model can grant it", async () => {
    const cwd = world.project();
    const outside = (id) => join(world.scratch, `outside-${id}`);
    const leaves = (id) =>
      task(id, [
        shell(`echo hi > ${outside(id)}`, { sandbox_permissions: 'danger-full-access', justification: id }),
      ]);
    const waiting = await batch(cwd, { tasks: [leaves('allowed'), leaves('denied')] });
    const { run_id } = waiting;
    expect(waiting).toMatchObject({ exit_code: 3, needs_input: 'harness-ui' });
    expect((await world.json(['answer', run_id, 'allow'])).error).toContain('only a person');

    const decide = ({ params }) =>
      params.message.includes('outside-allowed')
        ? { action: 'accept', content: { allow: true } }
        : { action: 'decline' };
    const { tool } = await connectMcp(world, {
      cwd,
      options: { capabilities: { elicitation: { form: {} } } },
      prepare: (client) => client.setRequestHandler('elicitation/create', decide),
    });
    expect((await tool('dsh_wait', { run_id })).text).toMatch(/^unverified/);
    expect(['allowed', 'denied'].map((id) => fs.existsSync(outside(id)))).toEqual([true, false]);
  });

  test('one that is cancelled in the middle of a conflict has no markers to apply', async () => {
    const cwd = world.project({ text: 'original' });
    const held = gate(say('Done.'));
    const tasks = [
      task('a', [overwrite('text', 'left')]),
      task('b', [overwrite('text', 'right'), write('extra', '')]),
    ];
    world.model.on('Resolve a merge conflict', held.step);
    const { run_id } = await batch(cwd, { tasks }, '--parallel', '1', '--no-wait');
    await held.reached;
    await world.cli(['cancel', run_id]);
    await world.cli(['apply', run_id]);
    expect([fs.readdirSync(cwd), read(cwd, 'text')]).toEqual([['text'], 'left']);
  });

  test('one whose conflict worker failed takes that conflict up again when resumed', async () => {
    const cwd = world.project({ text: 'original' });
    const tasks = [task('a', [overwrite('text', 'left')]), task('b', [overwrite('text', 'right')])];
    world.model.on('Resolve a merge conflict', httpError(400, 'Not now'));
    const { run_id, state } = await batch(cwd, { tasks, checks: [holds('text', 'both')] });
    world.model.on('Resolve a merge conflict', overwrite('text', 'both'));
    const { verdict } = await world.json(['resume', run_id]);
    expect([state, verdict, read(cwd, 'text')]).toEqual(['failed', 'verified', 'both']);
  });

  test("what a person does in a merged task's copy is not cleared away", async () => {
    const cwd = world.project();
    const held = gate(say('Done.'));
    const tasks = [task('a', [write('a', '1')]), task('b', [held.step], { after: ['a'] })];
    const { run_id } = await batch(cwd, { tasks }, '--no-wait');
    await held.reached;
    const merged = byId(await world.json(['status', run_id])).a.run_id;
    writeFiles((await world.json(['status', merged])).isolation.copy, { mine: '1' });
    held.open();
    await world.cli(['wait', run_id]);
    await world.cli(['apply', merged]);
    expect(fs.readdirSync(cwd)).toEqual(['a', 'mine']);
  });

  test('a rejected whole is not applied', async () => {
    const cwd = world.project();
    const result = await batch(
      cwd,
      { tasks: [task('a', [write('a', '1')])], checks: [exists('never')] },
      '--repair',
      '0',
    );
    expect([result.verdict, result.exit_code, fs.readdirSync(cwd)]).toEqual(['rejected', 1, []]);
  });

  test("a conflict with the user's own edit changes nothing, and needs a person", async () => {
    const cwd = world.project();
    const userEdits = () => writeFiles(cwd, { a: 'mine' }) && write('a', 'theirs');
    const result = await batch(cwd, { tasks: [task('a', [userEdits])], checks: [exists('a')] });
    expect(result).toMatchObject({
      exit_code: 3,
      isolation: { applied: false, apply_error: expect.stringContaining('"a"') },
    });
    expect(read(cwd, 'a')).toBe('mine');
  });

  test("its tasks' questions are answered through the batch", async () => {
    const cwd = world.project();
    const asks = (id) => [
      call('ask_user_question', { questions: [{ id, question: `Name ${id}?` }] }),
      ({ last }) => write(id, /answer-\w/.exec(last)[0]),
    ];
    let result = await batch(cwd, { tasks: [task('a', asks('a')), task('b', asks('b'))] });
    for (let answers = 0; answers < 2; answers++) {
      const { id } = result.runs.find(({ asking }) => asking);
      expect(result.question.questions[0].question).toBe(`Name ${id}?`);
      result = await world.json(['answer', result.run_id, `answer-${id}`, '--wait']);
    }
    expect([result.state, read(cwd, 'a'), read(cwd, 'b')]).toEqual(['completed', 'answer-a', 'answer-b']);
  });

  test('cancel stops every task, starts no other, and applies nothing', async () => {
    const cwd = world.project();
    const held = gate(say('Done.'));
    const tasks = [
      task('done', [write('a', '1')]),
      task('slow', [held.step], { after: ['done'] }),
      task('later', [], { after: ['slow'] }),
    ];
    await batch(cwd, { tasks }, '--no-wait');
    await held.reached;
    const { run } = await world.json(['cancel'], { cwd });
    expect([run.state, ...run.runs.map(({ state }) => state)]).toEqual([
      'cancelled',
      'completed',
      'cancelled',
      'blocked',
    ]);
    expect([run.evidence.changes.created.length, fs.readdirSync(cwd)]).toEqual([1, []]);
  });

  test('the token budget covers all its tasks', async () => {
    const tasks = ['a', 'b', 'c'].map((id) => task(id, [write(id, '1'), stall]));
    expect(await batch(world.project(), { tasks }, '--max-tokens', '1200')).toMatchObject({
      reason: 'token_budget',
    });
  });

  test('the deadline ends it with all its tasks', async () => {
    const result = await batch(
      world.project(),
      { tasks: [task('a', [stall]), task('b', [stall])] },
      '--timeout',
      '1s',
    );
    expect(result.reason).toBe('timeout');
    expect((await world.json(['runs'])).filter(({ ended_at }) => ended_at === null)).toEqual([]);
  });

  test("its tasks show in the user's window, and it resumes after that Harness closes, redoing none", async () => {
    const cwd = world.project();
    const [harness, browser] = await Promise.all([openHarness(world), launchBrowser(world)]);
    const held = gate(say('Done.'));
    const [quick, slow] = [task('quick', [write('a', '1')]), task('slow', [held.step], { after: ['quick'] })];
    const { run_id } = await batch(cwd, { tasks: [quick, slow] }, '--no-wait', '--title', 'Two parts');
    await held.reached;
    const page = await openWindow(browser, harness.url);
    await page.getByRole('treeitem', { name: 'Ungrouped' }).click();
    await page.getByRole('treeitem', { name: /project-\d+ · Two parts: slow/ }).click();
    await page.getByText(slow.message).waitFor();
    expect((await world.json(['send', 'hurry', '--mode', 'steer'], { cwd })).error).toContain('is a batch');

    await harness.close('SIGKILL');
    expect((await world.json(['wait', run_id])).state).toBe('interrupted');
    const reopened = await openHarness(world);
    world.model.on('Harness was restarted', write('b', '1'));
    expect(await world.json(['resume', run_id])).toMatchObject({ error: null, isolation: { applied: true } });
    expect([fs.readdirSync(cwd), world.model.requestsWith(quick.message).length]).toEqual([['a', 'b'], 2]);
    await reopened.close();
  });

  test.each(['daemon', 'Harness'])('it goes on when the %s is killed', async (victim) => {
    const cwd = world.project();
    const held = gate(write('b', '1'));
    const tasks = [
      task('a', [write('a', '1')]),
      task('b', [held.step], { after: ['a'] }),
      task('c', [write('c', '1')], { after: ['b'] }),
    ];
    world.model.on('Harness was restarted', write('b', '1'));
    const { run_id } = await batch(cwd, { tasks, checks: [exists('a', 'b', 'c')] }, '--no-wait');
    await held.reached;
    const { pid, hosts } = await world.json(['daemon', 'status']);
    process.kill(victim === 'daemon' ? pid : hosts[0].pid, 'SIGKILL');
    held.open();
    expect(await world.json(['wait', run_id])).toMatchObject({ error: null, verdict: 'verified' });
    expect([fs.readdirSync(cwd), world.model.requestsWith(tasks[0].message).length]).toEqual([
      ['a', 'b', 'c'],
      2,
    ]);
  });

  test("a rate limit that outlasts Harness's own retries fails no task", async () => {
    let refusals = 0;
    const limited = (id) => () =>
      refusals++ < 24 ? httpError(429, 'Rate limit reached', { 'retry-after': '0.02' }) : write(id, '1');
    const result = await batch(world.project(), {
      tasks: ['a', 'b'].map((id) => task(id, [limited(id)])),
      checks: [exists('a', 'b')],
    });
    expect([result.verdict, refusals]).toEqual(['verified', 26]);
  });
});

describe('best_of', () => {
  test('the first verified attempt is applied and the others are cancelled', async () => {
    const cwd = world.project();
    const { message } = task('', [({ body }) => (body.model.includes('pro') ? write('a', 'pro') : stall())]);
    const models = ['--attempt-model', 'flash', '--attempt-model', 'pro'];
    const result = await world.json(
      ['run', message, '--best-of', '3', ...models, '--no-review', '--check', exists('a')],
      { cwd },
    );
    expect(result).toMatchObject({
      verdict: 'verified',
      session_id: result.runs[1].session_id,
      isolation: { applied: true },
    });
    expect([read(cwd, 'a'), ...result.runs.map(({ state }) => state)]).toEqual([
      'pro',
      'cancelled',
      'completed',
      'cancelled',
    ]);
    await eventually(
      async () => (await world.json(['copies'])).filter((copy) => copy.cwd === cwd).length === 1,
    );
  });

  test('a script is not told that all is done when nothing was applied', async () => {
    const { message } = task('', [write('a', '1')]);
    expect(
      await world.json(['run', message, '--best-of', '2', '--no-review'], { cwd: world.project() }),
    ).toMatchObject({ exit_code: 3, isolation: { applied: false } });
  });

  test('with none verified, the best by checks is offered and not applied', async () => {
    const cwd = world.project();
    let attempts = 0;
    const { message } = task('', [() => write(++attempts === 2 ? 'half' : 'wrong', '1')]);
    const checks = ['--check', exists('half'), '--check', exists('never')];
    const result = await world.json(
      ['run', message, '--best-of', '3', '--repair', '0', '--no-review', ...checks],
      { cwd },
    );
    expect([result.verdict, fs.readdirSync(cwd)]).toEqual(['rejected', []]);
    await world.cli(['apply', result.run_id]);
    expect(fs.readdirSync(cwd)).toEqual(['half']);
    expect((await world.json(['discard', result.run_id])).discarded).toHaveLength(3);
  });
});
