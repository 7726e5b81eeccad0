import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { waitLimitFor } from '../../src/mcp/caller.ts';
import { ask, gate, sharedWorld } from '../support/delegation.ts';
import { eventually } from '../support/harness.ts';
import { connectMcp, runIdIn } from '../support/mcp.ts';
import { connectRawMcp } from '../support/raw-mcp.ts';
import { say, shell, write } from '../support/scripted-model.ts';

const world = sharedWorld();

describe('the catalog', () => {
  test('lists six tools in at most 4,500 characters, without starting the daemon', async () => {
    const { client } = await connectMcp(world);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name).toSorted()).toEqual([
      'dsh_answer',
      'dsh_batch',
      'dsh_call',
      'dsh_cancel',
      'dsh_send',
      'dsh_wait',
    ]);
    expect(JSON.stringify(tools).length + client.getInstructions().length).toBeLessThanOrEqual(4500);
    expect(tools.at(-1).description).toContain('dsh_read_session(session_id)');
    expect(await world.json(['daemon', 'status'])).toEqual({ running: false });
  });

  test('an unlisted tool answers to its own name and to dsh_call, and an unknown one lists the tools', async () => {
    const { tool } = await connectMcp(world);
    expect(await tool('dsh_list_runs')).toEqual({ text: '[]', isError: false });
    expect(await tool('dsh_call', { name: 'dsh_list_runs', arguments: { limit: 1 } })).toEqual({
      text: '[]',
      isError: false,
    });
    expect(await tool('dsh_call', { name: 'dsh_nope' })).toMatchObject({
      isError: true,
      text: expect.stringContaining('dsh_status(run_id,'),
    });
  });

  test('a misspelt argument is refused with the right names', async () => {
    const { tool } = await connectMcp(world);
    expect((await tool('dsh_send', { message: 'x', chekcs: [] })).text).toMatch(
      /^Error: .*unknown key "chekcs" \(known: message, checks/,
    );
  });
});

describe("the caller's folder", () => {
  const folderOf = async ({ text }) => (await world.json(['status', runIdIn(text)])).cwd;

  test("comes from the argument, Codex's metadata, Claude Code's variable, then the working folder", async () => {
    const [named, codex, claude, cwd] = Array.from({ length: 4 }, () => world.project());
    const meta = { 'codex/sandbox-state-meta': { sandboxCwd: pathToFileURL(codex).href } };
    const { tool } = await connectMcp(world, { cwd, env: { CLAUDE_PROJECT_DIR: claude } });
    expect(await folderOf(await tool('dsh_send', { message: 'Where', cwd: named }, { meta }))).toBe(named);
    expect(await folderOf(await tool('dsh_send', { message: 'Where' }, { meta }))).toBe(codex);
    expect(await folderOf(await tool('dsh_send', { message: 'Where' }))).toBe(claude);
    expect(
      await folderOf(await (await connectMcp(world, { cwd })).tool('dsh_send', { message: 'Where' })),
    ).toBe(cwd);
  });

  test("comes from an editor's roots", async () => {
    const root = world.project();
    const prepare = (client) =>
      client.setRequestHandler('roots/list', () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
    const { tool } = await connectMcp(world, {
      cwd: world.home,
      options: { capabilities: { roots: {} } },
      prepare,
    });
    expect(await folderOf(await tool('dsh_send', { message: 'Where' }))).toBe(root);
  });

  test.each(['/', 'home'])('is refused if it is only implied and is %s', async (place) => {
    const { tool } = await connectMcp(world, { cwd: place === 'home' ? world.home : place });
    expect(await tool('dsh_send', { message: 'x' })).toMatchObject({
      isError: true,
      text: expect.stringContaining('not a project'),
    });
  });
});

describe('a blocking call', () => {
  test('waits as long as its client allows', () => {
    expect(waitLimitFor('claude-code', {})).toBeUndefined();
    expect(waitLimitFor('codex-mcp-client', {})).toBe(270_000);
    expect(waitLimitFor('anything-else', {})).toBeLessThan(50_000);
    expect(waitLimitFor('codex-mcp-client', { DSH_FOREMAN_WAIT_S: '3540' })).toBe(3_540_000);
  });

  test('answers "still running" at its limit, and reports progress', async () => {
    const hold = gate(say('Finally.'));
    world.model.on('Slow over MCP', write('a.txt', 'a'), hold.step);
    const { tool } = await connectMcp(world, { cwd: world.project(), env: { DSH_FOREMAN_WAIT_S: '2' } });
    const progress = [];

    const first = await tool(
      'dsh_send',
      { message: 'Slow over MCP', review: false },
      { onprogress: ({ message }) => progress.push(message) },
    );
    hold.open();

    expect(first).toMatchObject({ isError: false, text: expect.stringMatching(/^still running.*dsh_wait/s) });
    expect(progress[0]).toBe(`run ${runIdIn(first.text)}`);
    await eventually(async () =>
      (await tool('dsh_wait', { run_id: runIdIn(first.text) })).text.includes('Finally.'),
    );
  });

  test('that is interrupted leaves the run going, and a steer and a wait with no id find it', async () => {
    const hold = gate(write('one.txt', '1'));
    world.model.on('Interrupted send', hold.step);
    world.model.on('Also this', write('two.txt', '2'));
    const { tool } = await connectMcp(world, { cwd: world.project() });
    const meta = { threadId: 'thread-1' };
    const escape = new AbortController();
    const sending = tool(
      'dsh_send',
      { message: 'Interrupted send', review: false },
      { meta, signal: escape.signal },
    );
    await hold.reached;
    escape.abort();
    await expect(sending).rejects.toThrow();

    expect((await tool('dsh_wait', {}, { meta: { threadId: 'thread-2' } })).text).toContain(
      'You have sent no run',
    );
    await tool('dsh_send', { message: 'Also this', mode: 'steer', wait: false }, { meta });
    hold.open();

    expect((await tool('dsh_wait', {}, { meta })).text).toMatch(/A one\.txt.*A two\.txt/s);
  });
});

describe('a task', () => {
  const capabilities = { extensions: { 'io.modelcontextprotocol/tasks': {} }, elicitation: { form: {} } };
  const until = (server, taskId, status) =>
    eventually(async () => {
      const task = await server.request('tasks/get', { taskId });
      return task.status === status && task;
    });

  test('has the run id as its id, and outlives the server that made it', async () => {
    const hold = gate(write('task.txt', 'x'));
    world.model.on('As a task', hold.step);
    const first = connectRawMcp(world, { cwd: world.project(), capabilities });

    const task = await first.request('tools/call', {
      name: 'dsh_send',
      arguments: { message: 'As a task', review: false },
    });
    await hold.reached;
    await first.kill();
    hold.open();

    expect(task).toMatchObject({
      resultType: 'task',
      status: 'working',
      taskId: expect.stringMatching(/^run-/),
    });
    const { result } = await until(connectRawMcp(world, { capabilities }), task.taskId, 'completed');
    expect(result.content[0].text).toContain('A task.txt');
  });

  test('completes with a question, so that the main agent sees it, and is cancelled with its run', async () => {
    world.model.on('Task that asks', ask({ id: 'q', question: 'Which colour?' }));
    const server = connectRawMcp(world, { cwd: world.project(), capabilities });
    const { taskId } = await server.request('tools/call', {
      name: 'dsh_send',
      arguments: { message: 'Task that asks' },
    });

    expect((await until(server, taskId, 'completed')).result.content[0].text).toContain('Which colour?');
    await server.request('tasks/cancel', { taskId });
    expect(await world.json(['status', taskId])).toMatchObject({ state: 'cancelled' });
  });

  test('puts a request to leave the sandbox to the person as a form', async () => {
    const outside = join(world.scratch, 'by-task.txt');
    world.model.on(
      'Task that escapes',
      shell(`touch ${outside}`, { sandbox_permissions: 'danger-full-access', justification: 'Needed' }),
    );
    const server = connectRawMcp(world, { cwd: world.project(), capabilities });
    const { taskId } = await server.request('tools/call', {
      name: 'dsh_send',
      arguments: { message: 'Task that escapes' },
    });

    const [[key, form]] = Object.entries((await until(server, taskId, 'input_required')).inputRequests);
    expect(form.params.message).toContain(outside);
    await server.request('tasks/update', {
      taskId,
      inputResponses: { [key]: { action: 'accept', content: { allow: true } } },
    });

    await until(server, taskId, 'completed');
    expect(existsSync(outside)).toBe(true);
  });
});
