// What users of the tools that we replace bring along: files, variables and ways of calling.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connectMcp, runIdIn } from '../support/mcp.ts';
import { writeFiles } from '../support/scratch.ts';
import { call, stall, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

let world;
beforeAll(async () => {
  world = await createWorld();
});
afterAll(() => world.close());

test("task import publishes dsh-ai-bridge's pending tasks in order and once, and claimed ones only if asked", async () => {
  const line = (type, id, more) => JSON.stringify({ v: 1, type, id, at: 1, ...more });
  const log = [
    ...['done', 'held', '第一', 'second'].map((task) => line('publish', task, { task, source: 'hook' })),
    line('claim', 'held', { worker: 'w' }),
    line('complete', 'done', { status: 'ok' }),
    '{"v":1,"type":"pub',
  ];
  writeFiles(world.env.DSH_HOME, { 'mcp-connector/tasks.jsonl': `\uFEFF${log.join('\r\n')}\r\n` });
  expect((await world.cli(['task', 'import'])).stdout).toMatch(
    /^第一 is now t-\S+\nsecond is now t-\S+\nLeft 1 claimed task.*\nSkipped unreadable lines: 7$/,
  );
  await world.json(['task', 'import', '--claimed']);
  expect((await world.json(['task', 'list'])).tasks).toMatchObject(
    ['第一', 'second', 'held'].map((preview) => ({ preview, state: 'pending', source: 'hook' })),
  );
  const env = { DSH_QUEUE_FILE: join(world.project({ 'other.json': '{\n}' }), 'other.json') };
  expect((await world.json(['task', 'import'], { env })).error).toContain('No line of');
});

test('DSH_ASK_TIMEOUT_MS is the deadline of a dsh_ask that names none', async () => {
  world.model.on('slow ask', stall);
  const { tool } = await connectMcp(world, { cwd: world.project(), env: { DSH_ASK_TIMEOUT_MS: '300' } });
  expect(await tool('dsh_ask', { task: 'slow ask', waitMs: 30_000 })).toMatchObject({ isError: true });
});

test("a call from Antigravity works in its conversation's folder, and null stands for an absent argument", async () => {
  const project = join(world.project({ '我的 app/a.txt': 'a' }), '我的 app');
  const folder = join(world.home, '.gemini', 'antigravity');
  mkdirSync(folder, { recursive: true });
  const db = new DatabaseSync(join(folder, 'conversation_summaries.db'));
  db.exec('CREATE TABLE conversation_summaries (conversation_id TEXT, workspace_uris TEXT)');
  db.prepare("INSERT INTO conversation_summaries VALUES ('c1', ?)").run(
    JSON.stringify([pathToFileURL(project)]),
  );
  db.close();

  const { tool } = await connectMcp(world, { cwd: world.home });
  const send = (id, more) =>
    tool('dsh_send', { message: 'where', ...more }, { meta: { 'antigravity.google/conversation_id': id } });
  const { text } = await send('c1', { session_id: null, cwd: null });
  expect((await world.json(['status', runIdIn(text)])).cwd).toBe(project);
  expect((await send('unknown')).text).toContain('which is not a project');
});

test("several questions are answered with dsh-baton's JSON, as the hint says", async () => {
  const questions = ['db', 'name'].map((id) => ({ id, question: `Which ${id}?`, options: [{ label: 'A' }] }));
  world.model.on('ask twice', call('ask_user_question', { questions }));
  const { run_id, hint } = await world.json(['run', 'ask twice'], { cwd: world.project() });
  expect(hint).toContain('[{"id":');
  const answers = '[{"id":"db","choose":[1]},{"id":"name","text":"x"}]';
  expect(await world.json(['answer', run_id, answers])).toMatchObject({ submitted: true });
});

test("doctor takes dshx's -C", async () => {
  const cwd = world.project();
  expect(await world.json(['doctor', '-C', cwd], { env: { DSH_BIN: 'missing' } })).toMatchObject({ cwd });
});

test('an isolated run speaks of work to apply only if its copy holds some', async () => {
  const cwd = world.project();
  const run = async (...args) => (await world.cli(['run', '--no-review', ...args], { cwd })).stdout;
  const idle = await run('do nothing', '--isolate');
  expect(idle).not.toContain('Not applied');
  const session = /session-[\w-]+/.exec(idle)[0];
  world.model.on('now write', write('new.txt', 'x'));
  await run('now write', '--session', session);
  world.model.on('just talk');
  expect(await run('just talk', '--session', session)).toContain('Not applied');
});
