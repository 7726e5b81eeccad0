import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gate, read, sharedWorld, subagent } from '../support/delegation.ts';
import { connectMcp } from '../support/mcp.ts';
import { say, shell, write } from '../support/scripted-model.ts';

const world = sharedWorld();

test('a workspace is created once, renamed, and sent to', async () => {
  const path = join(world.scratch, '新 项目');
  const created = await world.json(['new-workspace', path, '--title', 'Fresh']);
  expect(created).toMatchObject({ path, title: 'Fresh', created: true });
  expect(await world.json(['new-workspace', path])).toMatchObject({ id: created.id, created: false });
  expect(await world.json(['rename-workspace', path, 'Two', 'words'])).toMatchObject({
    id: created.id,
    title: 'Two words',
  });
  expect(await world.json(['run', 'Hello', '--workspace', created.id])).toMatchObject({
    cwd: path,
    workspace: { title: 'Two words' },
  });
  expect(await world.json(['run', 'Hello', '--workspace', 'absent'])).toMatchObject({ exit_code: 2 });
});

test('sessions are listed, found, renamed and read, without subagents', async () => {
  const cwd = world.project();
  world.model.on('Talk to me', subagent('A side job'), say('Started.'), say('Hello there.'));
  const { session_id } = await world.json(['run', 'Talk to me'], { cwd });
  const { tool } = await connectMcp(world);
  const json = async (name, input) => JSON.parse((await tool(name, input)).text);

  expect(await json('dsh_rename_session', { session_id, title: 'Greeting 问候' })).toEqual({
    session_id,
    title: 'Greeting 问候',
  });
  expect(await json('dsh_list_sessions', { query: 'GREETING' })).toMatchObject([
    { session_id, cwd, running: false, backend: 'headless' },
  ]);
  expect(await world.json(['sessions', '--cwd', cwd])).toHaveLength(1);
  expect(await world.json(['sessions', '--cwd', cwd, '--include-subagents'])).toHaveLength(2);
  const { messages } = await world.json(['read', session_id]);
  expect(messages.slice(0, 2)).toMatchObject([
    { role: 'user', text: 'Talk to me' },
    { role: 'assistant', tools: ['subagent'] },
  ]);
});

test('activity and status name what a session is busy with', async () => {
  const hold = gate(say('Done.'));
  world.model.on('Be busy', shell('sleep 7010', { run_in_background: true }), hold.step);
  const { session_id, run_id } = await world.json(['send', 'Be busy'], { cwd: world.project() });
  await hold.reached;

  const activity = await world.json(['activity', session_id]);
  expect(activity).toMatchObject({
    busy: true,
    bridge_runs: [{ run_id, state: 'running', in_conversation: true }],
  });
  expect(activity.activity.map(({ kind }) => kind).toSorted()).toEqual(['job', 'turn']);
  expect(await world.json(['status', '--session', session_id])).toMatchObject({
    run_id,
    waiting_on: [{ kind: 'job', labels: ['sleep 7010'] }],
  });
  await world.json(['cancel', run_id]);
  expect(await world.json(['activity', session_id])).toMatchObject({ busy: false });
});

describe('models', () => {
  const sent = (text) =>
    world.model
      .requestsWith(text)
      .map(({ body }) => `${body.model} ${body.output_config?.effort}`)
      .at(-1);

  test("a loose name picks the session's model and effort, and leaves the default alone", async () => {
    const before = await world.json(['models']);
    const profile = read(world.env.DSH_HOME, 'profiles/web/cordis.patch.yml');

    const first = await world.json(['run', 'Think hard', '--model', 'V4 Pro', '--reasoning-effort', 'MAX'], {
      cwd: world.project(),
    });
    const second = await world.json(['run', 'Think on', '--session', first.session_id]);
    await world.json(['run', 'Think plainly'], { cwd: world.project() });

    expect([sent('Think hard'), sent('Think on'), sent('Think plainly')]).toEqual([
      'deepseek-v4-pro max',
      'deepseek-v4-pro max',
      'deepseek-flash high',
    ]);
    expect([first.model_source, second.model_source]).toEqual(['requested', 'session']);
    expect(await world.json(['models'])).toEqual(before);
    expect(read(world.env.DSH_HOME, 'profiles/web/cordis.patch.yml')).toBe(profile);
  });

  test.each([
    [['--model', 'gpt'], /matches no model.*deepseek-flash.*deepseek-v4-pro/],
    [['--model', 'v4'], /matches several models/],
    [['--reasoning-effort', 'huge'], /no reasoning effort "huge".*high/],
    [['--team'], /no support for teams/],
  ])('%j fails with the choices, and creates nothing', async (flags, message) => {
    const cwd = world.project();
    expect((await world.json(['run', 'x', ...flags], { cwd })).error).toMatch(message);
    expect((await world.json(['workspaces'])).map(({ path }) => path)).not.toContain(cwd);
  });
});

test('read_only is enforced by Harness for the run, and lifted after it', async () => {
  const cwd = world.project();
  const escalate = shell('touch c.txt', { sandbox_permissions: 'workspace-write', justification: 'Please' });
  world.model.on('Only look', write('a.txt', 'x'), shell('touch b.txt'), escalate, subagent('Write for me'));
  world.model.on('Write for me', write('d.txt', 'x'));
  world.model.on('Now write', write('e.txt', 'x'));

  const looked = await world.json(['run', 'Only look', '--read-only'], { cwd });
  expect(looked).toMatchObject({ state: 'completed', evidence: { changes: { created: [] } } });
  await world.json(['run', 'Now write', '--session', looked.session_id]);

  expect(['a', 'b', 'c', 'd', 'e'].filter((name) => existsSync(join(cwd, `${name}.txt`)))).toEqual(['e']);
});
