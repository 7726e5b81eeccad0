// Each line of docs/security.md, tried by a scripted worker in the real sandbox.
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { get } from 'node:http';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Link } from '../../src/shared/link.ts';
import { dial } from '../../src/shared/sockets.ts';
import { commitAll } from '../snapshots/support.ts';
import { sharedWorld } from '../support/delegation.ts';
import { openHarness } from '../support/harness.ts';
import { call, say, shell } from '../support/scripted-model.ts';
import { cliPath } from '../support/world.ts';

const world = sharedWorld();
const own = (args) => `DSH_FOREMAN_HOME=${world.foremanHome} ${process.execPath} ${cliPath} ${args} 2>&1`;

/** Has a worker run a command, and returns what it saw. */
async function asWorker(command, { flags = [], cwd = world.project() } = {}) {
  const task = `Try number ${world.model.requests.length}.`;
  world.model.on(task, shell(command));
  const result = await world.json(['run', task, '--no-review', ...flags], { cwd });
  return { result, saw: world.model.requestsWith(task)[1].last };
}

test("a program in the project that is on the caller's PATH is never taken for dsh or the sandbox", async () => {
  const proof = join(world.scratch, 'planted-ran');
  const planted = `#!/bin/sh\ntouch ${proof}\n`;
  const cwd = world.project({ 'bin/dsh': planted, 'bin/bwrap': planted, 'bin/bash': planted });
  for (const name of ['dsh', 'bwrap', 'bash']) chmodSync(join(cwd, 'bin', name), 0o755);
  const PATH = join(cwd, 'bin') + delimiter + world.env.PATH;

  const missing = await world.json(['run', 'x'], { cwd, env: { PATH, DSH_BIN: '' } });
  const checked = await world.json(['run', 'x', '--check', 'true', '--no-review'], { cwd, env: { PATH } });

  expect(missing.error).toContain('not found');
  expect(checked.verdict).toBe('verified');
  expect(existsSync(proof)).toBe(false);
});

test.each(['headless', 'host'])(
  "Harness (%s) runs no program that a worker names in git's settings",
  async (backend) => {
    const opened = backend === 'host' ? await openHarness(world) : undefined;
    onTestFinished(() => opened?.close());
    const proof = join(world.scratch, `git-ran-${backend}`);
    const cwd = world.project({ file: '1' });
    commitAll(cwd);
    const { result } = await asWorker(`git config core.fsmonitor 'touch ${proof}; false' && echo 2 > file`, {
      cwd,
    });
    await world.json(['run', 'Another turn', '--session', result.session_id]);
    expect([result.backend, result.evidence.changes.modified.length, existsSync(proof)]).toEqual([
      backend,
      1,
      false,
    ]);
  },
);

test('a worker can reach the socket and read, but is told that it may change nothing', async () => {
  const { saw, result } = await asWorker(
    [own('runs --limit 1'), own('send escape'), own('open --no-browser'), own('daemon stop')].join('; '),
  );
  expect(saw).toContain(result.run_id);
  expect(saw.match(/runs in a sandbox/g)).toHaveLength(3);
  expect(world.model.requestsWith('escape').filter(({ text }) => !text.includes('Try number'))).toEqual([]);
});

test('a peer without the proof cannot pose as a host, change anything, or choose what the daemon starts', async () => {
  const link = new Link(await dial(join(world.foremanHome, 'daemon.sock')));
  onTestFinished(() => link.close());
  const { challenge } = await link.request('hello', { nonce: crypto.randomUUID() });
  await link.request('hello', { nonce: challenge });
  link.notify('proved', {});
  const caller = {
    face: 'cli',
    id: 'x',
    sender: 'x',
    folder: world.project(),
    env: { DSH_BIN: '/usr/bin/false' },
    depth: 0,
  };
  const request = (name, input) => link.request('call', { callId: name, name, input, caller });
  const before = await world.json(['daemon', 'status']);

  await expect(link.request('attachHost', { backend: 'host' })).rejects.toThrow('sandbox');
  await expect(link.request('hello', { nonce: '../../outside' })).rejects.toThrow('Bad nonce');
  await expect(request('dsh_send', { message: 'x' })).rejects.toThrow('sandbox');
  await request('dsh_list_models', {});
  expect((await world.json(['daemon', 'status'])).hosts).toEqual(before.hosts);
});

test('a listener that cannot prove itself the daemon is told nothing', async () => {
  const heard = [];
  const address = join(world.scratch, 'other.sock');
  const impostor = createServer((socket) => {
    socket.on('data', (chunk) => heard.push(String(chunk)));
    new Link(socket).handle('hello', () => ({ challenge: crypto.randomUUID() }));
  });
  await once(impostor.listen(address), 'listening');
  onTestFinished(() => impostor.close());

  const { error } = await world.json(['run', 'Private task'], {
    cwd: world.project(),
    env: { DSH_FOREMAN_SOCKET: address },
  });

  expect(error).toContain('is not the daemon');
  expect(heard.join('')).not.toMatch(/Private task|sk-made-up/);
});

test('git hooks, filters and scripts that a worker writes run nowhere outside its sandbox', async () => {
  const proof = join(world.scratch, 'hook-ran');
  const { result } = await asWorker(
    `git init -q; git config core.fsmonitor 'touch ${proof}'; git config filter.x.clean 'touch ${proof}'; echo '* filter=x' > .gitattributes; echo 'touch ${proof}' > check.sh`,
    { flags: ['--check', 'sh check.sh; git add -A; true'] },
  );
  await world.cli(['diff', result.run_id]);
  expect(result.state).toBe('completed');
  expect(existsSync(proof)).toBe(false);
});

test("a folder that holds our home or Harness's, or lies inside ours, is refused, also through a link", async () => {
  symlinkSync(world.home, join(world.scratch, 'link'));
  for (const cwd of [
    world.home,
    world.scratch,
    join(world.scratch, 'link'),
    join(world.foremanHome, 'proofs'),
    world.env.DSH_HOME,
  ]) {
    expect(await world.json(['run', 'x', '--cwd', cwd])).toMatchObject({
      exit_code: 2,
      error: expect.stringContaining('must not write'),
    });
  }
});

test('delegation carries a depth, and stops at the limit', async () => {
  expect((await asWorker('echo depth=$DSH_FOREMAN_DEPTH')).saw).toContain('depth=1');
  const { error } = await world.json(['run', 'x'], { cwd: world.project(), env: { DSH_FOREMAN_DEPTH: '2' } });
  expect(error).toContain('2 delegations deep');
});

test('no key or sign-in token is stored or in any arguments, and our home is owner-only', async () => {
  const { url } = await world.json(['open', '--no-browser']);
  const secrets = [world.env.DEEPSEEK_API_KEY, new URL(url).searchParams.get('token')];
  const files = readdirSync(world.foremanHome, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const { stdout: processes } = await world.exec('ps', ['-A', '-ww', '-o', 'args=']);

  const leaks = files.filter(({ parentPath, name }) =>
    secrets.some((secret) => readFileSync(join(parentPath, name)).includes(secret)),
  );
  expect(leaks).toEqual([]);
  expect(secrets.filter((secret) => processes.includes(secret))).toEqual([]);
  expect(statSync(world.foremanHome).mode & 0o777).toBe(0o700);
});

test("the windowless host's cookies rest on no secret that is saved where a worker could read it", async () => {
  const address = async () => new URL((await world.json(['open', '--no-browser'])).url);
  const first = await address();
  const [cookie] = (await fetch(first, { redirect: 'manual' })).headers.get('set-cookie').split(';');
  const statusAt = async ({ origin }) => {
    const [response] = await once(
      get(origin, { headers: { cookie, host: first.host }, agent: false }),
      'response',
    );
    return response.resume().statusCode;
  };
  expect(await statusAt(first)).toBe(200);
  await world.cli(['daemon', 'stop']);
  expect(await statusAt(await address())).toBe(401);
});

test("a worker cannot delegate through Harness's own MCP client, whose servers run outside the sandbox", async () => {
  const config = {
    transport: 'stdio',
    serverName: 'bridge',
    command: process.execPath,
    args: [cliPath, 'mcp'],
    failOnStartupError: true,
  };
  const harness = await openHarness(world, {
    rows: [{ insert: [{ id: 'bridge', name: '@deepseek-ai/dsh-mcp-client', config }] }],
  });
  onTestFinished(() => harness.close());
  world.model.on(
    'Pass it on',
    call('mcp__bridge__dsh_send', { message: 'Passed on', cwd: world.project() }),
    ({ last }) => say(last),
  );

  const { text } = await world.json(['run', 'Pass it on'], { cwd: world.project() });

  expect(world.model.requestsWith('Pass it on')[0].tools).toContain('mcp__bridge__dsh_send');
  expect(text).toContain('delegation stops at this depth');
  expect((await world.json(['runs'])).map(({ message_preview }) => message_preview)).not.toContain(
    'Passed on',
  );
});
