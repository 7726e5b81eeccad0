// What setup writes, and the plugins, read by the real clients.
import * as fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/shell.mjs';
import { clientNamed } from '../../src/setup/clients.ts';
import { formatOf } from '../../src/setup/config/format.ts';
import { entryFor } from '../../src/setup/entry.ts';
import { claudeCode, codex } from '../support/clients.ts';
import { writeFiles } from '../support/scratch.ts';
import { call, say, startScriptedModel, write } from '../support/scripted-model.ts';
import { clientBin } from '../support/world.ts';
import { copyOfPackage, freshWorld, readJson, VERSION } from './support.ts';

const PLUGIN = join(root, 'plugins', 'dsh-foreman');
const task = { message: 'Write the answer', checks: ['grep 42 answer.txt'], review: false };
const codexReply = ({ toolOutput }) =>
  toolOutput ? { text: toolOutput } : { tool: 'dsh_send', input: task };
const CODEX_EXEC = ['exec', '--skip-git-repo-check', '-s', 'workspace-write', 'Delegate it'];

async function worldWithWorker(env) {
  const world = await freshWorld(env);
  world.model.on(task.message, write('answer.txt', '42\n'), say('Written.'));
  return world;
}

/** Codex otherwise waits one second for a server, which a busy test machine can miss. */
function requireInCodex(file, key) {
  fs.writeFileSync(
    file,
    formatOf(file).set(fs.readFileSync(file, 'utf8'), [key, 'dsh-foreman', 'required'], true),
  );
}

/** Apart from this checkout, all of which the clients would otherwise copy. */
function marketplace(world) {
  const folder = join(world.scratch, 'marketplace');
  for (const part of ['.agents', '.claude-plugin', 'plugins'])
    fs.cpSync(join(root, part), join(folder, part), { recursive: true });
  requireInCodex(join(folder, 'plugins', 'dsh-foreman', 'codex-mcp.json'), 'mcpServers');
  return folder;
}

async function expectTwoRequestsFromClaude(world, claude, tool, env) {
  claude.model.on('Delegate it', call(tool, task), ({ last }) => say(last));
  const { stdout } = await claude.exec(['-p', 'Delegate it'], { cwd: world.project(), env });
  expect(stdout).toMatch(/^verified/);
  expect(claude.model.requests).toHaveLength(2);
  expect(claude.model.requests[0].tools).toContain(tool);
}

async function expectTwoRequestsFromCodex(client, cwd) {
  const { stdout, stderr } = await client.exec(CODEX_EXEC);
  expect(stdout, stderr).toMatch(/^verified/m);
  expect(client.model.requests).toHaveLength(2);
  expect(JSON.stringify(client.model.requests[0].body)).toContain('Self-contained task');
  expect(fs.existsSync(join(cwd, 'answer.txt'))).toBe(true);
}

test('after setup, Claude Code, Codex and opencode each delegate in two requests, wherever their configs are', async () => {
  const world = await worldWithWorker();
  const env = {
    CLAUDE_CONFIG_DIR: join(world.scratch, 'claude 配置'),
    CODEX_HOME: join(world.scratch, 'codex 配置'),
  };
  const cwd = world.project();
  const codexClient = await codex(world, { cwd, reply: codexReply, withServer: false });
  fs.renameSync(codexClient.env.CODEX_HOME, env.CODEX_HOME);
  Object.assign(codexClient.env, env);
  const model = await startScriptedModel();
  world.onClose(model.close);
  const provider = {
    anthropic: { options: { baseURL: `${model.url}/v1`, apiKey: 'made-up' }, models: { scripted: {} } },
  };
  writeFiles(world.home, {
    '.config/opencode/opencode.json': JSON.stringify({
      provider,
      model: 'anthropic/scripted',
      autoupdate: false,
      share: 'disabled',
    }),
  });

  await world.cli(['setup', '--yes', '--approve', '--client', 'claude-code', '--client', 'all'], { env });

  await expectTwoRequestsFromClaude(world, await claudeCode(world), 'mcp__dsh-foreman__dsh_send', env);
  requireInCodex(join(env.CODEX_HOME, 'config.toml'), 'mcp_servers');
  await expectTwoRequestsFromCodex(codexClient, cwd);
  model.on('Delegate it', call('dsh-foreman_dsh_send', task), ({ last }) => say(last));
  const offline = {
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    npm_config_offline: 'true',
  };
  const opencode = await world.exec(clientBin('opencode'), ['run', '--pure', 'Delegate it'], {
    cwd: world.project(),
    env: offline,
  });
  expect(opencode.stdout, opencode.stderr).toMatch(/^verified/m);
  expect(model.requests).toHaveLength(2);
});

test('Claude Code installs the plugin, which starts a global install and brings the skill', async () => {
  const world = await worldWithWorker();
  const prefix = join(world.scratch, 'npm');
  const PATH = [join(prefix, process.platform === 'win32' ? '' : 'bin'), world.env.PATH].join(delimiter);
  const env = { PATH, npm_config_prefix: prefix, npm_config_offline: 'true' };
  await world.exec(
    'npm',
    ['install', '--global', '--ignore-scripts', copyOfPackage(join(world.scratch, 'package'))],
    { env },
  );
  const claude = await claudeCode(world);

  await claude.exec(['plugin', 'marketplace', 'add', marketplace(world)]);
  expect(await claude.exec(['plugin', 'install', 'dsh-foreman@dsh-foreman'])).toMatchObject({ exitCode: 0 });
  const { steps } = await world.json(['setup', '--yes', '--approve']);
  expect(steps).toContainEqual(expect.objectContaining({ id: 'client:claude-code', status: 'kept' }));
  fs.rmSync(join(world.foremanHome, 'app', 'current'));

  await expectTwoRequestsFromClaude(world, claude, 'mcp__plugin_dsh-foreman_dsh-foreman__dsh_send', env);
  expect(JSON.stringify(claude.model.requests[0].body)).toContain('easy to specify and to check');
});

test("with no install, the plugins' launcher says how to get one, and runs neither npx nor a project's package", async () => {
  const world = await freshWorld();
  const cwd = world.project({
    'node_modules/lib/node_modules/dsh-foreman/dist/cli.js': 'console.log("ran")',
  });
  const env = { PATH: join(cwd, 'node_modules', '.bin') };
  expect(await world.exec(process.execPath, [join(PLUGIN, 'launch.mjs')], { cwd, env })).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringMatching(/^dsh-foreman is not installed.*setup/),
  });
});

test('Codex installs the plugin, which starts the stable copy and brings the skill', async () => {
  const world = await worldWithWorker();
  const cwd = world.project();
  const client = await codex(world, { cwd, reply: codexReply, withServer: false });

  await client.exec(['plugin', 'marketplace', 'add', marketplace(world)]);
  expect(await client.exec(['plugin', 'add', 'dsh-foreman@dsh-foreman'])).toMatchObject({ exitCode: 0 });
  const { steps } = await world.json(['setup', '--yes', '--approve']);
  expect(steps).toContainEqual(expect.objectContaining({ id: 'client:codex', status: 'kept' }));

  await expectTwoRequestsFromCodex(client, cwd);
  expect(JSON.stringify(client.model.requests[0].body)).toContain('dsh-foreman:dsh-foreman');
});

test('skills add finds the one skill in the repository and installs it', async () => {
  const world = await freshWorld({ DISABLE_TELEMETRY: '1', DO_NOT_TRACK: '1' });
  const cwd = world.project();
  await world.exec(clientBin('skills'), ['add', root, '--agent', 'claude-code', '--yes'], { cwd });
  expect(fs.readdirSync(join(cwd, '.claude', 'skills'))).toEqual(['dsh-foreman']);
});

test("the plugins and server.json carry the package's version and setup's settings", () => {
  const claudePlugin = readJson(PLUGIN, '.claude-plugin/plugin.json');
  const server = readJson(root, 'server.json');
  const versioned = [claudePlugin, readJson(PLUGIN, '.codex-plugin/plugin.json'), server, server.packages[0]];
  expect(versioned.map(({ version }) => version)).toEqual(versioned.map(() => VERSION));
  expect(server.name).toBe(readJson(root, 'package.json').mcpName);
  expect(server.description.length).toBeLessThanOrEqual(100);

  const manifests = { 'claude-code': claudePlugin, codex: readJson(PLUGIN, 'codex-mcp.json') };
  for (const [id, { mcpServers }] of Object.entries(manifests)) {
    const { args: _args, ...settings } = entryFor({ env: {} }, clientNamed(id), {
      command: 'node',
      args: [],
      env: {},
    });
    expect(mcpServers['dsh-foreman']).toMatchObject(settings);
  }
});
