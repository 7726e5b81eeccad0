import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { connectAcp } from '../support/faces.ts';
import { eventually } from '../support/harness.ts';
import { call, httpError, say, shell, stall, write } from '../support/scripted-model.ts';
import { clientBin, createWorld } from '../support/world.ts';

const world = await createWorld();
afterAll(() => world.close());

const leaveSandbox = (file) =>
  shell(`echo hi > ${file}`, {
    sandbox_permissions: 'danger-full-access',
    justification: 'to write outside',
  });

/** The official ACP client on our agent. */
async function connect(onPermission) {
  const { agent, updates } = await connectAcp(world, onPermission);
  const said = (kind = 'agent_message_chunk') =>
    updates
      .filter(({ sessionUpdate }) => sessionUpdate === kind)
      .map(({ content }) => content.text)
      .join('');
  async function open(cwd = world.project()) {
    const { sessionId, configOptions } = await agent.request('session/new', { cwd, mcpServers: [] });
    return {
      sessionId,
      configOptions,
      cwd,
      set: (configId, value) => agent.request('session/set_config_option', { sessionId, configId, value }),
      prompt: (text, ...more) =>
        agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] }),
    };
  }
  return { agent, updates, said, open };
}

describe('with the official client', () => {
  test('a prompt streams text and tool calls and ends with what was measured; another process lists and loads it', async () => {
    const { open, updates, said } = await connect();
    const { sessionId, cwd, prompt, set } = await open();
    await set('verify', 'off');
    world.model.on('make a file', { ...write('a.txt', 'x\n'), text: '开始' }, say('made it'));
    expect(
      await prompt('make a file', {
        type: 'resource',
        resource: { uri: 'file:///notes', text: 'embedded words' },
      }),
    ).toMatchObject({ stopReason: 'end_turn' });

    expect(world.model.requests.at(-1).text).toContain('embedded words');
    expect(said()).toMatch(/^开始\n\nmade it\n\n---\nunverified[^]*a\.txt/i);
    expect(updates.slice(1, 3)).toMatchObject([
      {
        sessionUpdate: 'tool_call',
        kind: 'edit',
        title: 'write a.txt',
        locations: [{ path: join(cwd, 'a.txt') }],
      },
      { sessionUpdate: 'tool_call_update', status: 'completed' },
    ]);

    const later = await connect();
    expect((await later.agent.request('session/list', { cwd })).sessions).toMatchObject([{ sessionId, cwd }]);
    await later.agent.request('session/load', { sessionId, cwd, mcpServers: [] });
    expect([later.said('user_message_chunk'), later.said()]).toEqual([
      expect.stringContaining('make a file'),
      '开始made it',
    ]);
    expect((await world.json(['daemon', 'status'])).hosts).toHaveLength(1);
  });

  test('a chosen model and effort hold for that session alone', async () => {
    const { open } = await connect();
    const [chosen, other] = [await open(), await open()];
    const pro = chosen.configOptions[0].options.find(({ value }) => value.includes('pro')).value;
    await chosen.set('model', pro);
    expect((await chosen.set('reasoning_effort', 'max')).configOptions).toMatchObject([
      { currentValue: pro },
      { currentValue: 'max' },
      {},
    ]);
    await chosen.prompt('which model');
    await other.prompt('which model');
    expect(world.model.requestsWith('which model').map(({ body }) => pro.endsWith(body.model))).toEqual([
      true,
      false,
    ]);
    await expect(chosen.set('model', 'gpt')).rejects.toThrow('matches no model');
  });

  test('cancel stops the turn, and the session goes on', async () => {
    const { agent, open } = await connect();
    const { sessionId, prompt } = await open();
    world.model.on('hang', stall);
    world.model.on('carry on', say('fine'));
    const pending = prompt('hang');
    await eventually(() => world.model.requestsWith('hang').length > 0);
    await agent.notify('session/cancel', { sessionId });
    expect([await pending, await prompt('carry on')]).toMatchObject([
      { stopReason: 'cancelled' },
      { stopReason: 'end_turn' },
    ]);
  });

  test.each([
    ['allow', true],
    ['deny', false],
    ['made-up', false],
  ])('leaving the sandbox is put to the client, which answers %s', async (optionId, isAllowed) => {
    const asked = [];
    const { open } = await connect(
      (request) => (asked.push(request), { outcome: { outcome: 'selected', optionId } }),
    );
    const outside = join(world.scratch, `outside-${optionId}`);
    world.model.on('go outside', leaveSandbox(outside));
    await (await open()).prompt('go outside');
    expect(asked).toMatchObject([
      { toolCall: { kind: 'execute', title: expect.stringContaining(`outside-${optionId}`) } },
    ]);
    expect(existsSync(outside)).toBe(isAllowed);
  });

  test('a request to leave the sandbox that no client answered is put to the next one that prompts', async () => {
    const outside = join(world.scratch, 'outside-later');
    const { open, said } = await connect(() => ({ outcome: { outcome: 'selected', optionId: 'allow' } }));
    const { sessionId, prompt } = await open();
    world.model.on('left waiting', leaveSandbox(outside));
    world.model.on('and next', say('the next reply'));
    expect((await world.json(['run', 'left waiting', '--session', sessionId])).state).toBe('waiting');
    await prompt('and next');
    expect([existsSync(outside), said()]).toEqual([true, expect.stringContaining('the next reply')]);
  });

  test("the worker's question ends the prompt, and the next prompt answers it", async () => {
    const { open, said } = await connect();
    const { prompt } = await open();
    const questions = [
      { id: 'db', question: 'Which database?', options: [{ label: 'Postgres' }, { label: 'SQLite' }] },
    ];
    world.model.on('pick one', call('ask_user_question', { questions }), ({ last }) => say(`heard ${last}`));
    await prompt('pick one');
    expect(said()).toContain('Which database?\n1. Postgres\n2. SQLite');
    await prompt('2');
    expect(said()).toMatch(/heard .*SQLite/);
  });

  test('bad input and a model error are errors that name the cause', async () => {
    const { agent, open } = await connect();
    const { prompt, cwd } = await open();
    world.model.on('no balance', httpError(402, 'Insufficient Balance'));
    await expect(prompt('no balance')).rejects.toThrow('Insufficient Balance');
    await expect(prompt(' ')).rejects.toThrow('is empty');
    await expect(prompt('look', { type: 'image', data: '', mimeType: 'image/png' })).rejects.toThrow(
      'only text',
    );
    await expect(open(join(cwd, 'absent'))).rejects.toThrow('does not exist');
    await expect(
      agent.request('session/load', { sessionId: 'absent', cwd, mcpServers: [] }),
    ).rejects.toMatchObject({ code: -32002 });
  });
});

test('the real acpx, once set up, keeps a named session across restarts, sets its model and denies on request', async () => {
  await world.cli(['setup', '--yes', '--acpx'], { reject: true });
  expect(
    JSON.parse(readFileSync(join(world.home, '.acpx', 'config.json'), 'utf8')).agents.dsh.argv.at(-1),
  ).toBe('acp');
  const cwd = world.project();
  const acpx = (...args) => world.exec(clientBin('acpx'), ['--ttl', '60', ...args], { cwd, reject: true });
  world.onClose(() => acpx('dsh', 'sessions', 'close', 'work'));
  world.model.on('remember 42', say('noted'));
  world.model.on('what was it', ({ text, body }) =>
    say(`${text.includes('remember 42') ? 'it was 42' : 'no idea'} on ${body.model}`),
  );

  await acpx('dsh', 'sessions', 'new', '--name', 'work');
  await world.cli(['daemon', 'stop']);
  expect((await acpx('dsh', 'prompt', '-s', 'work', 'remember 42')).stdout).toContain('noted');
  await acpx('dsh', 'set', '-s', 'work', 'model', 'deepseek-official/deepseek-v4-pro');
  await world.cli(['daemon', 'stop']);
  expect((await acpx('dsh', 'prompt', '-s', 'work', 'what was it')).stdout).toContain(
    'it was 42 on deepseek-v4-pro',
  );

  const outside = join(world.scratch, 'outside-acpx');
  world.model.on('go outside', leaveSandbox(outside));
  const denied = await acpx('--deny-all', 'dsh', 'exec', 'go outside').catch((error) => error);
  expect([denied.stdout, existsSync(outside)]).toEqual([expect.stringContaining('permission'), false]);
});
