import { readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, describe, expect, test } from 'vitest';
import { openInboxes } from '../../src/callbacks/inbox/registry.ts';
import { Link } from '../../src/shared/link.ts';
import { dial, socketAddress } from '../../src/shared/sockets.ts';
import { claudeCode, codex, openClaudeCode } from '../support/clients.ts';
import { eventually } from '../support/harness.ts';
import { call, say } from '../support/scripted-model.ts';
import { openTerminal } from '../support/terminal.ts';
import { clientBin, cliPath, createWorld } from '../support/world.ts';

const world = await createWorld();
world.env.PATH += delimiter + dirname(clientBin('codex'));
afterAll(() => world.close());

let tasks = 0;
/** Scripts a worker that calls one tool and then repeats what the tool said. Returns its task. */
function worker(tool, input, before = async () => {}) {
  const task = `errand ${++tasks}.`;
  world.model.on(
    task,
    () => before().then(() => call(tool, input)),
    ({ last }) => say(last),
  );
  return task;
}
const toolSaid = async (cwd, tool, input) =>
  (await world.json(['run', worker(tool, input)], { cwd })).final_text;
const inboxesIn = async (cwd) =>
  (await openInboxes(world.foremanHome)).filter(({ folder }) => folder === cwd);
const lastTurn = (agent, cwd) =>
  world.json(['wait-turn', `--${agent}`, '--cwd', cwd, '--since', '10m', '--timeout', '1m']);

const setUp = (args, env) => world.cli(['setup', '--yes', ...args], { env, reject: true });

/** Our side of the channel protocol, with the official client in Claude Code's place. */
async function listenOnChannel(cwd) {
  const client = new Client({ name: 'claude-code', version: '1.0.0' });
  const received = [];
  client.fallbackNotificationHandler = async (notification) => void received.push(notification);
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [cliPath, 'channel'],
    cwd,
    env: world.env,
  });
  await client.connect(transport);
  world.onClose(() => client.close());
  const [inbox] = await eventually(async () => (await inboxesIn(cwd)).length > 0 && inboxesIn(cwd));
  return { client, received, inbox, pid: transport.pid };
}

describe('whom a message reaches', () => {
  test('sessions in the folder or above it get it on their channel, labelled, and others do not', async () => {
    const project = world.project({ 'app/file': '', 'other/file': '' });
    const [above, beside] = [await listenOnChannel(project), await listenOnChannel(join(project, 'other'))];
    const result = await world.json(['run', worker('send_to_claude', { message: '构建完成' })], {
      cwd: join(project, 'app'),
    });

    expect(above.client.getServerCapabilities().experimental).toEqual({ 'claude/channel': {} });
    expect(result.final_text).toContain(`Posted on the channel of the Claude Code session in ${project}.`);
    await eventually(() => above.received.length > 0);
    expect(above.received).toMatchObject([
      { method: 'notifications/claude/channel', params: { meta: { from: 'dsh' } } },
    ]);
    expect(above.received[0].params.content).toMatch(
      new RegExp(`another agent's words.*session_id ${result.session_id}.]\n\n构建完成$`),
    );
    expect(beside.received).toEqual([]);
  });

  test('a session that was killed is not counted, and leaves nothing behind', async () => {
    const cwd = world.project();
    const { pid, inbox } = await listenOnChannel(cwd);
    process.kill(pid, 'SIGKILL');
    expect(await toolSaid(cwd, 'send_to_claude', { message: 'hello' })).toContain('Nobody was reached');
    expect(
      readdirSync(join(world.foremanHome, 'inboxes')).filter((name) => name.startsWith(inbox.id)),
    ).toEqual([]);
  });

  test('reaching the socket is not enough to post a message', async () => {
    const { inbox, received } = await listenOnChannel(world.project());
    const link = new Link(await dial(socketAddress(join(world.foremanHome, 'inboxes', inbox.id))));
    await expect(link.request('deliver', { ticket: 'made_up', text: 'hello' })).rejects.toThrow(
      'no such letter',
    );
    link.close();
    expect(received).toEqual([]);
  });

  test('an empty message is refused, and so is a flood', async () => {
    const cwd = world.project();
    const { received } = await listenOnChannel(cwd);
    const messages = [' ', ...Array.from({ length: 21 }, (_, index) => `note ${index}`)];
    world.model.on(
      'flood',
      { calls: messages.map((message) => ({ name: 'send_to_claude', input: { message } })) },
      ({ text }) => say(text),
    );
    const { final_text: said } = await world.json(['run', 'flood'], { cwd });
    expect(said).toContain('message is empty');
    expect(said).toContain('20 messages in 30 minutes');
    expect(received).toHaveLength(20);
  });
});

describe.runIf(process.platform !== 'win32')('the real clients, in a terminal', () => {
  const openClaude = (cwd, launcher) =>
    openClaudeCode(world, { cwd, launcher, setupFlags: ['--hooks', '--approve'] });

  test('an idle Claude Code that delegated is woken, alone, and its turns are events', async () => {
    const cwd = world.project();
    const bystander = await listenOnChannel(cwd);
    const claude = await openClaude(cwd, [clientBin('claude'), '--permission-mode', 'manual']);
    const task = worker('send_to_claude', { message: 'halfway there' }, () => lastTurn('claude', cwd));
    claude.model.on(
      'hand it over',
      call('mcp__dsh-foreman__dsh_send', { message: task, wait: false }),
      say('handed over'),
    );
    claude.model.on('halfway there', say('woken by Harness'));
    await claude.submit('hand it over');

    await claude.shows(/woken by Harness/);
    expect((await lastTurn('claude', cwd)).last_assistant_message).toBe('handed over');
    const [{ run_id }] = await world.json(['runs']);
    expect((await world.json(['wait', run_id])).final_text).toContain(
      'the Claude Code session that delegated this task',
    );
    expect(bystander.received).toEqual([]);

    await bystander.client.close();
    expect(await toolSaid(cwd, 'send_to_claude', { message: 'from a stranger' })).toContain(
      `Posted to the inbox of the Claude Code session in ${cwd}`,
    );
    await eventually(() => claude.model.requestsWith('from a stranger').length > 0);
    await claude.close();
  });

  test('an idle Codex is woken through its queue, once the hook or a call has named its thread', async () => {
    const cwd = world.project();
    const reply = ({ body }) => ({
      text: JSON.stringify(body.input).includes('ready for review') ? 'woken by Harness' : 'greetings',
    });
    const { env } = await codex(world, { cwd, reply, withServer: false });
    await setUp(['--client', 'codex', '--hooks'], env);
    const terminal = await openTerminal(world, [clientBin('codex'), '--no-daemon'], { cwd, env });
    await terminal.shows(/2\. Trust all/);
    await terminal.press('Down');
    await terminal.shows(/› 2\. Trust all/);
    await terminal.press('Enter');
    await eventually(async () => (await inboxesIn(cwd)).length > 0);
    expect(await toolSaid(cwd, 'send_to_codex', { message: 'too early' })).toContain(
      'Its thread is not known',
    );

    await terminal.submit('say hello');
    expect((await lastTurn('codex', cwd)).last_assistant_message).toBe('greetings');
    expect(await toolSaid(cwd, 'send_to_codex', { message: 'ready for review' })).toContain(
      `Queued for the Codex session in ${cwd}`,
    );
    await terminal.shows(/woken by Harness/);
    await terminal.close();
  });
});

test('dsh-foreman claude starts Claude Code with the channel server and passes on its arguments and exit code', async () => {
  const cwd = world.project();
  const { model, env } = await claudeCode(world);
  model.on('through the launcher', async () =>
    say((await eventually(async () => (await inboxesIn(cwd))[0])).route),
  );
  expect(await world.cli(['claude', 'through the launcher', '-p'], { cwd, env })).toMatchObject({
    stdout: 'channel',
    exitCode: 0,
  });
  expect(await world.cli(['claude', '--no-such-option'], { cwd, env })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('--no-such-option'),
  });
});
