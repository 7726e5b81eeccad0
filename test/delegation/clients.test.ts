import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { claudeCode, codex } from '../support/clients.ts';
import { call, say, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

let world;
beforeAll(async () => {
  world = await createWorld();
  world.model.on('Write the answer', write('answer.txt', '41\n'), say('Written.'));
  world.model.on('This check failed', write('answer.txt', '42\n'), say('Corrected.'));
});
afterAll(() => world.close());

const task = { message: 'Write the answer to answer.txt', checks: ['grep 42 answer.txt'], review: false };

test('claude -p delegates a task that needs a repair in two model requests', async () => {
  const cwd = world.project();
  const claude = await claudeCode(world);
  claude.model.on('Delegate it', call('mcp__dsh-foreman__dsh_send', task), ({ last }) => say(last));

  const { stdout } = await claude.exec(['-p', 'Delegate it', ...claude.withServer], { cwd });

  expect(stdout).toMatch(/^verified .*1 repair round/s);
  expect(claude.model.requests).toHaveLength(2);
  expect(claude.model.requests[0].tools).toContain('mcp__dsh-foreman__dsh_send');
  expect(readFileSync(join(cwd, 'answer.txt'), 'utf8')).toBe('42\n');
  expect((await world.json(['runs']))[0]).toMatchObject({ sender: 'claude', cwd });
});

test('codex exec delegates a task that needs a repair in two model requests', async () => {
  const cwd = world.project();
  const reply = ({ toolOutput }) => (toolOutput ? { text: toolOutput } : { tool: 'dsh_send', input: task });
  const client = await codex(world, { cwd, reply });

  const { stdout } = await client.exec([
    'exec',
    '--skip-git-repo-check',
    '-s',
    'workspace-write',
    'Delegate it',
  ]);

  expect(stdout).toMatch(/^verified .*1 repair round/ms);
  expect(client.model.requests).toHaveLength(2);
  expect(JSON.stringify(client.model.requests[0].body)).toContain('Self-contained task');
  expect((await world.json(['runs']))[0]).toMatchObject({ sender: 'chatgpt', cwd });
});

test("a run sent from Codex's read-only sandbox cannot write", async () => {
  const cwd = world.project();
  const reply = ({ toolOutput }) =>
    toolOutput ? { text: toolOutput } : { tool: 'dsh_send', input: { message: task.message } };
  const client = await codex(world, { cwd, reply });

  const { stdout } = await client.exec(['exec', '--skip-git-repo-check', '-s', 'read-only', 'Delegate it']);

  expect(stdout).toContain('No file changed.');
  expect(stdout).toContain('The run was read-only.');
});
