import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ask, sharedWorld } from '../support/delegation.ts';
import { connectMcp, runIdIn } from '../support/mcp.ts';
import { say, shell } from '../support/scripted-model.ts';
import { openTerminal } from '../support/terminal.ts';
import { cliPath } from '../support/world.ts';

const world = sharedWorld();
const options = (...labels) => labels.map((label) => ({ label }));
const database = {
  id: 'db',
  question: 'Which database?',
  options: options('Postgres', 'SQLite (Recommended)'),
};
const echo = ({ last }) => say(last);

describe('a question', () => {
  test('ends the wait at once with exit 3, and a typed number answers it', async () => {
    world.model.on('Ask one', ask(database), echo);
    const asked = await world.json(['run', 'Ask one'], { cwd: world.project() });

    expect(asked).toMatchObject({ exit_code: 3, state: 'waiting', needs_input: 'answer' });
    expect(asked.question.questions).toMatchObject([
      {
        id: 'db',
        options: [
          { number: 1, label: 'Postgres' },
          { number: 2, label: 'SQLite' },
        ],
        harness_suggested: { number: 2 },
      },
    ]);
    expect(await world.json(['wait', asked.run_id, '--for-person', '--timeout', '200ms'])).toMatchObject({
      timed_out: true,
    });
    expect(await world.json(['answer', asked.run_id, '2'])).toMatchObject({ ok: true, submitted: true });
    expect((await world.json(['wait', asked.run_id])).final_text).toContain(
      '"selected":["SQLite (Recommended)"]',
    );
    expect((await world.json(['answer', asked.run_id, '1'])).error).toContain('no open question');
  });

  test('takes labels, text and a skip in parts, refuses what does not fit, and reports the reason', async () => {
    const features = {
      id: 'features',
      question: 'Which?',
      multi_select: true,
      options: options('Auth', 'Search', '导出（推荐）'),
    };
    world.model.on(
      'Ask many',
      ask(database, features, { id: 'name', question: 'Name?' }, { id: 'more', question: 'More?' }),
      echo,
    );
    const { tool } = await connectMcp(world, { cwd: world.project() });
    const asked = await tool('dsh_send', { message: 'Ask many' });
    const answer = async (answers, reason) => (await tool('dsh_answer', { answers, reason })).text;

    expect(asked.text).toMatch(/^waiting: the worker has a question.*2\. SQLite \(suggested\)/s);
    expect(await answer([{ id: 'db', choose: [3] }])).toMatch(/no option "3".*1 Postgres, 2 SQLite/);
    expect(await answer([{ id: 'db', choose: [1, 2] }])).toContain('takes one choice');
    expect(await answer([{ choose: [1] }])).toContain('ids are: db, features, name, more');
    expect(await answer([{ id: 'db', choose: [1], skip: true }])).toContain('or else skip');
    expect(
      await answer([
        { id: 'db', choose: ['postgres'] },
        { id: 'more', skip: true },
      ]),
    ).toMatch(/"db" \(answered\).*"name": Name/s);
    const result = await answer(
      [
        { id: 'features', choose: [1, '导出'] },
        { id: 'name', text: 'Otter' },
      ],
      'The user said to decide',
    );

    expect(result).toMatch(/^unverified.*Decided for the user: .*\(The user said to decide\)/s);
    expect(JSON.parse((await world.json(['status', runIdIn(result)])).final_text).answers).toEqual([
      { id: 'db', selected: ['Postgres'] },
      { id: 'features', selected: ['Auth', '导出（推荐）'] },
      { id: 'name', selected: [], custom: 'Otter' },
      { id: 'more', selected: [] },
    ]);
    expect(world.model.requestsWith('The user said to decide')).toEqual([]);
  });
});

describe('a request to leave the sandbox', () => {
  function scriptEscape(name) {
    const outside = join(world.scratch, name.replaceAll(' ', '-'));
    world.model.on(
      `Escape ${name}`,
      shell(`touch ${outside}`, { sandbox_permissions: 'danger-full-access', justification: 'It is needed' }),
    );
    return { outside, message: `Escape ${name}` };
  }

  test('cannot be granted by a model or a script', async () => {
    const { outside, message } = scriptEscape('by model');
    const { tool } = await connectMcp(world, { cwd: world.project() });
    const { text } = await tool('dsh_send', { message });
    const { approval, exit_code } = await world.json(['wait', runIdIn(text)]);

    expect(text).toMatch(/^waiting: the worker asks to leave its sandbox.*Only a person/s);
    expect(exit_code).toBe(3);
    expect((await tool('dsh_answer', { answers: [{ text: 'allow' }] })).text).toContain('only a person');
    expect(
      (await tool('dsh_call', { name: 'decide_approval', arguments: { ...approval, allow: true } })).text,
    ).toContain('no tool');
    await tool('dsh_cancel');
    expect(existsSync(outside)).toBe(false);
  });

  test.each([
    ['allowed', { action: 'accept', content: { allow: true } }, true, /^unverified/],
    ['declined', { action: 'decline' }, false, /^unverified/],
    ['dismissed', { action: 'cancel' }, false, /^waiting/],
  ])("is put to the client's user in a form: %s", async (name, response, granted, text) => {
    const { outside, message } = scriptEscape(name);
    const forms = [];
    const prepare = (client) =>
      client.setRequestHandler('elicitation/create', ({ params }) => forms.push(params.message) && response);
    const { tool } = await connectMcp(world, {
      cwd: world.project(),
      options: { capabilities: { elicitation: { form: {} } } },
      prepare,
    });

    expect((await tool('dsh_send', { message })).text).toMatch(text);
    expect(forms).toEqual([expect.stringContaining(`touch ${outside}`)]);
    expect(existsSync(outside)).toBe(granted);
  });

  test('is put to the person at a terminal, who also sees progress and then the result', async () => {
    const { outside, message } = scriptEscape('at terminal');
    const command = `${process.execPath} ${cliPath} run ${message}; echo exit=$?; cat`;
    const terminal = await openTerminal(world, [command], { cwd: world.project() });

    await terminal.shows(/· bash.*Allow it\?/s);
    await terminal.press('y');

    await terminal.shows(/unverified.*exit=0/s);
    expect(existsSync(outside)).toBe(true);
  });
});
