// Adding the package to Harness as a plugin is the whole install.
import * as fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readNotice } from '../../src/setup/notice.ts';
import { eventually } from '../support/harness.ts';
import { writeFiles } from '../support/scratch.ts';
import { clientBin, cliPath } from '../support/world.ts';
import { contentsOf, copyOfPackage, freshWorld, readJson, startHarness } from './support.ts';

const CLIENT_FILES = { '.claude.json': '{}', '.codex/config.toml': '', '.cursor/mcp.json': '{}' };

const dshPlugin = (world, ...args) =>
  world.exec(world.env.DSH_BIN, ['plugin', '--profile', 'web', ...args], {
    env: { PATH: dirname(clientBin('pnpm')) + delimiter + world.env.PATH, npm_config_offline: 'true' },
  });

async function worldWithPlugin(files = CLIENT_FILES) {
  const world = await freshWorld({ DSH_FOREMAN_AUTO_REGISTER: undefined });
  writeFiles(world.home, files);
  const folder = copyOfPackage(join(world.scratch, 'package'));
  const { stdout: tarball } = await world.exec('npm', ['pack', '--ignore-scripts', '--silent'], {
    cwd: folder,
  });
  expect(await dshPlugin(world, 'add', join(folder, tarball.split('\n').at(-1)))).toMatchObject({
    exitCode: 0,
  });
  return world;
}

/** The daemon is started last, so by then all registering is over. */
const untilAttached = (world, { pid }) =>
  eventually(async () => (await world.json(['daemon', 'status'])).hosts?.some((host) => host.pid === pid));

test('the plugin copies the app, registers with Claude Code and Codex, starts the daemon and says so', async () => {
  const world = await worldWithPlugin();
  // The folder that Harness starts in has no say in where the clients' configs are.
  writeFiles(world.scratch, { '.env': `CLAUDE_CONFIG_DIR=${world.project()}` });

  const harness = startHarness(world);
  await untilAttached(world, harness);

  const stableCli = join(world.foremanHome, 'app', 'current', 'dist', 'cli.js');
  expect(readJson(world.home, '.claude.json').mcpServers['dsh-foreman'].args).toEqual([stableCli, 'mcp']);
  expect(readJson(world.home, '.cursor/mcp.json')).toEqual({});
  expect(readNotice(world.foremanHome)).toMatchObject({
    outcome: 'registered',
    clients: ['Claude Code', 'Codex'],
    command: expect.stringContaining(stableCli),
  });
  const { findings } = await world.json(['doctor']);
  expect(findings.filter(({ status }) => status !== 'ok').map(({ id }) => id)).toEqual(['client:cursor']);

  await harness.close();
  await world.cli(['uninstall', '--yes', '--client', 'codex']);
  await world.cli(['daemon', 'stop']);
  const notice = readNotice(world.foremanHome);
  await untilAttached(world, startHarness(world));
  expect(fs.readFileSync(join(world.home, '.codex', 'config.toml'), 'utf8')).toBe('');
  expect(readNotice(world.foremanHome)).toEqual(notice);
});

test('at start a working entry is left alone, and a dead one is mended', async () => {
  const world = await freshWorld();
  const working = JSON.stringify({
    mcpServers: { 'dsh-foreman': { command: process.execPath, args: [cliPath, 'mcp'] } },
  });
  writeFiles(world.home, {
    '.claude.json': working,
    '.codex/config.toml': '[mcp_servers.dsh-foreman]\ncommand = "/gone/node"\ntool_timeout_sec = 600\n',
  });

  await world.cli(['setup', '--auto', '--yes']);

  const files = contentsOf(world.home);
  expect(files['.claude.json']).toBe(working);
  expect(files[join('.codex', 'config.toml')]).toMatch(/^(?!.*gone).*tool_timeout_sec = 600\b/s);
});

test('nothing is registered by the windowless host, with DSH_FOREMAN_AUTO_REGISTER=0, or with no usable Node', async () => {
  const world = await worldWithPlugin();

  expect((await world.cli(['models'])).exitCode).toBe(0);
  await world.cli(['daemon', 'stop']);

  const harness = startHarness(world, { DSH_FOREMAN_AUTO_REGISTER: '0' });
  await untilAttached(world, harness);
  await harness.close();
  await world.cli(['daemon', 'stop']);
  expect(readNotice(world.foremanHome)).toBeUndefined();

  // This takes node:sqlite from every Node on the machine.
  startHarness(world, { NODE_OPTIONS: '--no-experimental-sqlite' });
  expect(await eventually(() => readNotice(world.foremanHome))).toMatchObject({ outcome: 'no_runtime' });

  expect(readJson(world.home, '.claude.json')).toEqual({});
  expect(fs.existsSync(join(world.foremanHome, 'app'))).toBe(false);
});

test("setup adds the plugin to a profile without pnpm, in a way that Harness's own plugin command can undo", async () => {
  const world = await freshWorld();
  await world.exec(world.env.DSH_BIN, ['--profile', 'web', '--dump-default-config']);

  await world.cli(['setup', '--yes']);
  const harness = startHarness(world);
  await untilAttached(world, harness);
  await harness.close();

  expect(await dshPlugin(world, 'remove', 'dsh-foreman')).toMatchObject({ exitCode: 0 });
  expect(JSON.stringify(readJson(world.env.DSH_HOME, 'profiles/web/package.json'))).not.toContain(
    'dsh-foreman',
  );
  expect(fs.existsSync(join(world.foremanHome, 'app', 'current', 'dist', 'cli.js'))).toBe(true);
});
