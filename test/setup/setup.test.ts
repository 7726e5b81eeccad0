import * as fs from 'node:fs';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { expect, test } from 'vitest';
import { CLIENTS } from '../../src/setup/clients.ts';
import { writeFiles } from '../support/scratch.ts';
import { openTerminal } from '../support/terminal.ts';
import { cliPath } from '../support/world.ts';
import { cliOf, contentsOf, freshWorld, readJson, VERSION } from './support.ts';

const CONFIGS = {
  '.claude.json': '{\n  "numStartups": 3,\n  "mcpServers": { "other": { "env": { "KEY": "theirs" } } }\n}',
  '.codex/config.toml': '# 我的设置\r\nmodel = "m" # mine\r\n',
  '.cursor/mcp.json': '\uFEFF{\n\t// mine\n\t"mcpServers": {},\n}\n',
};
const statuses = ({ steps }) => Object.fromEntries(steps.map(({ id, status }) => [id, status]));
const onUnix = test.runIf(process.platform !== 'win32');

async function worldWith(files, env) {
  const world = await freshWorld(env);
  writeFiles(world.home, files);
  return world;
}

test('nothing changes with --dry-run or --list, or without --yes where nobody can be asked', async () => {
  const world = await worldWith(CONFIGS);
  const before = contentsOf(world.home);

  const [dryRun, unconfirmed, list] = await Promise.all([
    world.cli(['setup', '--dry-run', '--yes']),
    world.cli(['setup']),
    world.json(['setup', '--list']),
  ]);

  expect(dryRun).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining(join(world.home, '.claude.json')),
  });
  expect(unconfirmed).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('Add --yes') });
  expect(list.clients.filter(({ installed }) => installed).map(({ id }) => id)).toEqual([
    'claude-code',
    'codex',
    'cursor',
  ]);
  expect(contentsOf(world.home)).toEqual(before);
  expect(fs.existsSync(world.foremanHome)).toBe(false);
});

test('setup changes only our entries, changes nothing the second time, and pre-approves nothing unasked', async () => {
  const world = await worldWith(CONFIGS);

  expect((await world.cli(['setup', '--yes'])).exitCode).toBe(0);
  const once = contentsOf(world.home);
  const again = await world.json(['setup']);

  expect(Object.keys(readJson(world.home, '.claude.json').mcpServers)).toEqual(['other', 'dsh-foreman']);
  expect(once[join('.codex', 'config.toml')]).toMatch(
    /^# 我的设置\r\nmodel = "m" # mine\r\n\r\n\[mcp_servers/,
  );
  expect(once[join('.cursor', 'mcp.json')]).toMatch(/^\uFEFF\{\n\t\/\/ mine\n/);
  expect(JSON.stringify(once)).not.toMatch(/approv|permissions|sk-made-up/);
  expect(new Set(Object.values(statuses(again)))).toEqual(new Set(['unchanged', 'manual']));
  expect(contentsOf(world.home)).toEqual(once);
});

test('uninstall restores the home and a project after every client and choice was set up', async () => {
  const world = await worldWith(CONFIGS);
  const project = world.project({ '.vscode/mcp.json': '{ "inputs": [] }' });
  const before = [contentsOf(world.home), contentsOf(project)];
  const everything = [...CLIENTS.flatMap(({ id }) => ['--client', id]), '--approve', '--skill', '--yes'];

  const userWide = await world.json(['setup', ...everything, '--path']);
  const inProject = await world.json(['setup', ...everything, '--project', project]);
  expect([userWide.ok, inProject.ok]).toEqual([true, true]);
  for (const { id, user } of CLIENTS)
    expect(statuses(userWide)[`client:${id}`]).toBe(user ? 'done' : 'manual');
  expect(readJson(project, '.vscode/mcp.json').servers['dsh-foreman'].type).toBe('stdio');
  expect(readJson(world.home, '.zcode/cli/config.json').mcp.servers).toHaveProperty(['dsh-foreman']);
  await world.cli(['runs']);

  expect(
    (await world.json(['uninstall', '--dry-run'])).steps.every(({ status }) => status === 'planned'),
  ).toBe(true);
  expect((await world.cli(['uninstall', '--yes'])).exitCode).toBe(0);
  expect([contentsOf(world.home), contentsOf(project)]).toEqual(before);
  expect(fs.readdirSync(world.foremanHome)).toEqual(expect.arrayContaining(['runs.db']));
  expect(fs.existsSync(join(world.foremanHome, 'app'))).toBe(false);
  expect(await world.json(['daemon', 'status'])).toEqual({ running: false });

  await world.cli(['uninstall', '--yes', '--purge']);
  expect(fs.existsSync(world.foremanHome)).toBe(false);
});

test('a broken file is left alone and named, and the other clients are still set up', async () => {
  const world = await worldWith({ ...CONFIGS, '.claude.json': '{ "mcpServers": { "other": ' });

  const { exitCode, stdout } = await world.cli(['setup', '--yes', '--approve']);

  expect(exitCode).toBe(1);
  expect(stdout).toContain(`${join(world.home, '.claude.json')}: it is not valid JSON`);
  expect(contentsOf(world.home)).toMatchObject({
    '.claude.json': '{ "mcpServers": { "other": ',
    [join('.codex', 'config.toml')]: expect.stringContaining('default_tools_approval_mode = "approve"'),
  });
});

test('one client, or one choice, can be taken back alone', async () => {
  const world = await worldWith(CONFIGS);
  await world.cli(['setup', '--yes', '--approve']);
  expect(readJson(world.home, '.claude/settings.json').permissions.allow).toEqual(['mcp__dsh-foreman']);

  await world.cli(['setup', '--yes', '--no-approve']);
  await world.cli(['uninstall', '--yes', '--client', 'cursor']);

  const files = contentsOf(world.home);
  expect(JSON.stringify(files)).not.toMatch(/approv|permissions/);
  expect(files[join('.cursor', 'mcp.json')]).toBe(CONFIGS['.cursor/mcp.json']);
  expect(files['.claude.json']).toContain('dsh-foreman');
});

test("uninstall leaves the user's own entry, skill and command of our name", async () => {
  const world = await worldWith({
    '.claude.json':
      '{ "mcpServers": { "dsh-foreman": { "command": "npx", "args": ["dsh-foreman", "mcp"] } } }',
    '.claude/skills/dsh-foreman/SKILL.md': 'mine',
    '.local/bin/dsh-foreman': 'mine',
  });
  const before = contentsOf(world.home);
  await world.cli(['uninstall', '--yes']);
  expect(contentsOf(world.home)).toEqual(before);

  await world.cli(['setup', '--yes', '--skill', '--path']);
  await world.cli(['uninstall', '--yes']);
  expect(contentsOf(world.home)).toEqual(before);
});

test("--replace removes a predecessor's entry and plugin, and no stranger of the same name", async () => {
  const world = await worldWith({
    '.claude.json': JSON.stringify({
      mcpServers: { 'dsh-baton': { command: 'node' }, dsh: { command: 'dancer-shell' } },
    }),
    '.codex/config.toml': '[mcp_servers.dsh]\ncommand = "node"\nargs = ["/x/dsh-ai-bridge/server.mjs"]\n',
    '.dsh/profiles/desktop/package.json': JSON.stringify({
      dsh: { profile: { bundles: ['base', 'dsh-baton-host'] } },
    }),
  });

  expect((await world.cli(['setup', '--yes'])).stdout).toContain('--replace removes it');
  expect(readJson(world.home, '.claude.json').mcpServers).toHaveProperty(['dsh-baton']);
  await world.cli(['setup', '--yes', '--replace']);

  expect(Object.keys(readJson(world.home, '.claude.json').mcpServers)).toEqual(['dsh', 'dsh-foreman']);
  expect(Object.keys(parseToml(contentsOf(world.home)[join('.codex', 'config.toml')]).mcp_servers)).toEqual([
    'dsh-foreman',
  ]);
  expect(readJson(world.home, '.dsh/profiles/desktop/package.json').dsh.profile.bundles).toEqual([
    'base',
    'dsh-foreman',
  ]);
});

test('a client with no file gets the text to paste', async () => {
  const world = await freshWorld();
  const { stdout } = await world.cli(['setup', '--yes', '--client', 'trae']);
  const { command, args } = JSON.parse(/^\{.*^\}/ms.exec(stdout)[0]).mcpServers['dsh-foreman'];
  expect((await world.exec(command, [args[0], '--version'])).stdout).toBe(VERSION);
});

test.each([
  [['setup', '--client', 'emacs'], 'There is no client "emacs"'],
  [['setup', '--project', 'nowhere'], 'There is no folder'],
  [['setup', '--provider', 'p'], '--key-file is missing'],
  [['uninstall', '--purge', '--client', 'codex'], 'cannot go with --client'],
])('%j is refused, and makes nothing', async (args, message) => {
  const world = await freshWorld();
  expect(await world.cli([...args, '--yes'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(message),
  });
  expect(fs.readdirSync(world.home)).toEqual([]);
});

test("--purge refuses a home that is the user's own", async () => {
  const world = await worldWith({ 'notes.txt': 'mine' });
  const { exitCode } = await world.cli(['uninstall', '--purge', '--yes'], {
    env: { DSH_FOREMAN_HOME: world.home },
  });
  expect([exitCode, contentsOf(world.home)]).toEqual([1, { 'notes.txt': 'mine' }]);
});

test('uninstall leaves the files of a folder that was named as our home, and purges it only once it is all ours', async () => {
  const world = await freshWorld();
  const mine = { 'notes.txt': 'mine', 'app/404/page.tsx': 'mine' };
  const shared = world.project(mine);
  const env = { DSH_FOREMAN_HOME: shared };
  await world.json(['setup', '--yes'], { env });
  await world.json(['task', 'info'], { env });
  expect((await world.json(['uninstall', '--yes', '--purge'], { env })).error).toContain('(notes.txt)');
  await world.json(['uninstall', '--yes'], { env });
  expect(fs.readdirSync(join(shared, 'app'))).toEqual(['404']);

  for (const name of ['notes.txt', 'app']) fs.rmSync(join(shared, name), { recursive: true });
  expect(await world.json(['uninstall', '--yes', '--purge'], { env })).toMatchObject({ ok: true });
  expect(fs.existsSync(shared)).toBe(false);
});

test('an entry that the user pointed at serve is left as it is', async () => {
  const config = { '.codex/config.toml': '[mcp_servers.dsh-foreman]\nurl = "http://127.0.0.1:8790/mcp"\n' };
  const world = await worldWith(config, { DSH_BIN: 'missing' });
  expect(statuses(await world.json(['setup', '--yes']))['client:codex']).toBe('kept');
  expect(contentsOf(world.home)).toMatchObject(config);
  expect((await world.cli(['doctor'])).stdout).toContain("Codex's entry connects over HTTP");
});

test('a plugin that setup added registers with no client that the user left out', async () => {
  const world = await worldWith(CONFIGS);
  await world.json(['setup', '--yes', '--client', 'cursor']);
  const before = contentsOf(world.home);
  const asThePlugin = cliOf(world, join(world.foremanHome, 'app', 'current'));
  expect((await asThePlugin(['setup', '--auto', '--yes'])).exitCode).toBe(0);
  expect(contentsOf(world.home)).toEqual(before);
});

onUnix(
  'the command on PATH and the printed command work from a home with spaces, quotes and Chinese',
  async () => {
    const world = await freshWorld();
    const env = { HOME: join(world.scratch, "张 三's $home") };
    const { command } = await world.json(['setup', '--yes', '--path'], { env });
    expect((await world.exec('sh', ['-c', `${command} --version`], { env })).stdout).toBe(VERSION);
    expect((await world.exec(join(env.HOME, '.local/bin/dsh-foreman'), ['--version'], { env })).stdout).toBe(
      VERSION,
    );
  },
);

onUnix('on a terminal, setup offers its choices and shows its plan before it changes anything', async () => {
  const world = await worldWith(CONFIGS);
  const setup = ['sh', '-c', '"$@"; read _', 'sh', process.execPath, cliPath, 'setup'];
  const { shows, press } = await openTerminal(world, setup, { cwd: world.scratch });

  await shows(/without asking you each time/);
  await press('Space', 'Enter');
  await shows(/Make these changes/);
  expect(contentsOf(world.home)['.claude.json']).toBe(CONFIGS['.claude.json']);
  await press('Enter');
  await shows(/Check it all with/);

  expect(readJson(world.home, '.claude/settings.json').permissions.allow).toEqual(['mcp__dsh-foreman']);
  expect(fs.existsSync(join(world.home, '.claude', 'skills'))).toBe(false);
});
