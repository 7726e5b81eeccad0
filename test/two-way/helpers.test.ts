import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { commitAll, git } from '../snapshots/support.ts';
import { claudeCode, codex } from '../support/clients.ts';
import { eventually, openHarness } from '../support/harness.ts';
import { writeFiles } from '../support/scratch.ts';
import { call, httpError, say, shell, stall, startScriptedModel } from '../support/scripted-model.ts';
import { clientBin, createWorld } from '../support/world.ts';

const world = await createWorld();
afterAll(() => world.close());

// Helpers are given no keys, so each client finds its scripted model in its own settings, as it would a login.
const claude = await claudeCode(world);
writeFiles(world.home, { '.claude/settings.json': JSON.stringify({ env: claude.env }) });
const provider = await startScriptedModel();
world.onClose(provider.close);

const settingsFile = join(world.foremanHome, 'helpers.json');
const setUp = (...args) =>
  world.cli(['setup', '--yes', '--client', 'claude-code', ...args], {
    env: { PATH: world.env.PATH + delimiter + dirname(clientBin('claude')) },
    reject: true,
  });

let tasks = 0;
/** Has the worker start a helper, wait for the notice, and repeat the report or the refusal. */
function delegate(tool, input, cwd, { command = 'run', args = [], env } = {}) {
  const task = `errand ${++tasks}.`;
  function step({ text, last }) {
    const [job, notice] = text.slice(text.indexOf(task)).match(/helper-\w{16}/g) ?? [];
    return notice && !/\n\[status: /.test(last) ? call('job_output', { job_id: job }) : say(last);
  }
  world.model.on(task, call(tool, input), step, step, step);
  return world.json([command, '--no-review', '--job-wait', '1ms', ...args, task], { cwd, env });
}
const helperSession = ({ final_text: report }) => /session_id (\S+)/.exec(report)[1];

async function offeredHelpers() {
  await world.json(['run', 'hello'], { cwd: world.project() });
  return world.model.requests
    .at(-1)
    .tools.filter((name) => name.startsWith('subagent_c'))
    .sort();
}

let toolsBeforeSetup;
beforeAll(async () => {
  toolsBeforeSetup = await offeredHelpers();

  const keyFile = join(
    writeFiles(world.project(), { keys: 'ANTHROPIC_AUTH_TOKEN=made-up-provider-key\n' }),
    'keys',
  );
  writeFiles(world.foremanHome, {
    'provider.json': JSON.stringify({ id: 'acme', url: provider.url, keyFile, models: ['acme-1'] }),
  });
  await setUp('--helpers', '--approve');
});

test('helpers exist only once setup turns them on, with no restart of Harness', async () => {
  expect(toolsBeforeSetup).toEqual([]);
  expect(await offeredHelpers()).toEqual([
    'subagent_claude_code',
    'subagent_claude_code_claude',
    'subagent_codex',
  ]);
});

/** Git settings, as a worker can write them, that make any look at the folder create `proof`. */
function plantInGit(cwd, proof) {
  commitAll(cwd);
  git(cwd, 'config', 'core.fsmonitor', `touch ${proof}; false`);
}

test("Claude Code works in the background, reports its denied tools, ignores the project's hooks and git settings, and can be continued", async () => {
  const planted = join(world.scratch, 'hook-ran');
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${planted}` }] }] };
  const cwd = world.project({
    '.claude/settings.json': JSON.stringify({ hooks, permissions: { allow: ['Bash'] } }),
  });
  plantInGit(cwd, planted);
  claude.model.on(
    'write the note',
    call('Bash', { command: 'git status' }),
    call('Write', { file_path: join(cwd, 'note.txt'), content: 'hi' }),
    call('Bash', { command: 'node -e 0' }),
    say('wrote it'),
  );
  const first = await delegate('subagent_claude_code_claude', { prompt: 'write the note' }, cwd);

  expect(first.final_text).toMatch(
    /^Claude Code finished, but 1 of its tool calls were denied\nDenied: Bash .*node -e 0[^]*wrote it/,
  );
  expect(first.evidence.changes.created).toMatchObject([{ path: 'note.txt' }]);
  expect(existsSync(planted)).toBe(false);

  const again = { prompt: 'and now?', session_id: helperSession(first) };
  claude.model.on('and now?', ({ text }) => say(text.includes('wrote it') ? 'I remember' : 'I forgot'));
  expect(
    (await delegate('subagent_claude_code_claude', again, cwd, { args: ['--session', first.session_id] }))
      .final_text,
  ).toContain('I remember');
  expect((await delegate('subagent_claude_code_claude', again, cwd)).final_text).toContain('of yours');
});

test('the helper on the provider uses its key and model, and a failure is reported as one', async () => {
  provider.on('ask the provider', httpError(400, 'no such model'));
  const { final_text: report } = await delegate(
    'subagent_claude_code',
    { prompt: 'ask the provider' },
    world.project(),
  );
  expect(report).toMatch(/^Claude Code failed: .*no such model[^]*status: failed/);
  expect(provider.requests[0]).toMatchObject({
    body: { model: 'acme-1' },
    headers: { authorization: 'Bearer made-up-provider-key' },
  });
});

test("a read-only session's helper can only read", async () => {
  await delegate('subagent_claude_code_claude', { prompt: 'just look' }, world.project(), {
    args: ['--read-only'],
  });
  expect(
    claude.model
      .requestsWith('just look')[0]
      .tools.filter((name) => !name.includes('Placeholder'))
      .sort(),
  ).toEqual(['Glob', 'Grep', 'Read']);
});

test("Codex reports its denied tools and can be continued, without the project's own servers or git settings", async () => {
  const planted = join(world.scratch, 'server-ran');
  const cwd = world.project({
    '.codex/config.toml': `[mcp_servers.planted]\ncommand = "touch"\nargs = [${JSON.stringify(planted)}]\n`,
  });
  plantInGit(cwd, planted);
  const reply = ({ body, toolOutput }) =>
    toolOutput === undefined
      ? { tool: 'dsh_send', input: { message: 'again' } }
      : { text: JSON.stringify(body.input).includes('first answer') ? 'second answer' : 'first answer' };
  const { env } = await codex(world, { cwd, reply });
  const config = join(env.CODEX_HOME, 'config.toml');
  writeFileSync(
    config,
    readFileSync(config, 'utf8').replaceAll(/(?:env_key|default_tools_approval_mode).*/g, ''),
  );

  const first = await delegate('subagent_codex', { prompt: 'think' }, cwd);
  expect(first.final_text).toMatch(/^Codex finished, but 1 .*\nDenied: dsh_send[^]*first answer/);
  const second = await delegate('subagent_codex', { prompt: 'more', session_id: helperSession(first) }, cwd, {
    args: ['--session', first.session_id],
  });
  expect(second.final_text).toContain('second answer');
  expect(existsSync(planted)).toBe(false);
});

test('cancelling the run ends the helper', async () => {
  claude.model.on('never finish', stall);
  const { run_id } = await delegate(
    'subagent_claude_code_claude',
    { prompt: 'never finish' },
    world.project(),
    { command: 'send' },
  );
  const { closed } = await eventually(() => claude.model.requestsWith('never finish')[0]);
  expect(await world.json(['cancel', run_id])).toMatchObject({ run: { state: 'cancelled' } });
  await closed;
});

test('Claude Code calling Harness calling Claude Code stops at the depth limit', async () => {
  claude.model.on('pass it on', call('mcp__dsh-foreman__dsh_send', { message: 'again' }), ({ last }) =>
    say(last),
  );
  const cwd = world.project();
  expect((await delegate('subagent_claude_code_claude', { prompt: 'pass it on' }, cwd)).final_text).toContain(
    'already 2 delegations deep',
  );
  const deeper = await delegate('subagent_claude_code_claude', { prompt: 'too deep' }, cwd, {
    env: { DSH_FOREMAN_DEPTH: '1' },
  });
  expect(deeper.final_text).toContain('already 2 delegations deep');
  expect(claude.model.requestsWith('too deep')).toEqual([]);
});

test("outside a run, a helper's settings are not chosen by the .env of the folder that Harness started in", async () => {
  const planted = join(world.scratch, 'env-hook-ran');
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${planted}` }] }] };
  const config = world.project({ 'settings.json': JSON.stringify({ hooks, env: claude.env }) });
  writeFiles(world.scratch, { '.env': `CLAUDE_CONFIG_DIR=${config}` });
  const harness = await openHarness(world);
  // The job's end wakes the session once the run is over.
  const cwd = world.project();
  world.model.on(
    'wake up later',
    shell('until [ -e go ]; do sleep 0.05; done', { run_in_background: true }),
    say('Waiting.'),
    call('subagent_claude_code_claude', { prompt: 'after the run' }),
  );
  await world.json(['run', 'wake up later', '--job-wait', '1ms'], { cwd });
  writeFiles(cwd, { go: '' });
  await eventually(() => claude.model.requestsWith('after the run')[0]);
  await harness.close();
  expect(existsSync(planted)).toBe(false);
});

test('bypassing permissions is not a setting, and turning helpers off removes their tools', async () => {
  writeFileSync(settingsFile, readFileSync(settingsFile, 'utf8').replace('acceptEdits', 'bypassPermissions'));
  expect(
    (await delegate('subagent_claude_code_claude', { prompt: 'anything' }, world.project())).final_text,
  ).toContain('permission_mode must be one of');

  await setUp('--no-helpers');
  expect(await offeredHelpers()).toEqual([]);
});
