import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/scratch.ts';
import { httpError } from '../support/scripted-model.ts';
import { cliPath } from '../support/world.ts';
import { freshWorld, readJson } from './support.ts';

const problemsIn = ({ findings }) =>
  Object.fromEntries(
    findings.filter(({ status }) => status !== 'ok').map((finding) => [finding.id, finding]),
  );

test("a sound install passes, with dshx's keys and no secret, and only --live asks the model", async () => {
  const world = await freshWorld();
  await world.cli(['setup', '--yes', '--client', 'claude-code', '--client', 'codex']);

  const report = await world.json(['doctor']);
  expect(report).toMatchObject({
    ok: true,
    exit_code: 0,
    node_version: process.versions.node,
    node_supported: true,
    dsh_available: true,
    dsh_version: expect.stringMatching(/^\d/),
    dsh_bin: world.env.DSH_BIN,
    api_key_present: true,
    base_url_present: true,
    cwd: world.scratch,
    error: null,
  });
  expect(JSON.stringify(report)).not.toContain(world.env.DEEPSEEK_API_KEY);
  expect(report.findings.map(({ id }) => id)).toEqual(
    expect.arrayContaining(['sandbox', 'key', 'daemon', 'plugin:web', 'client:claude-code', 'client:codex']),
  );
  expect(world.model.requests).toHaveLength(0);

  expect(await world.cli(['doctor', '--live'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('A real turn completed'),
  });
  expect(world.model.requests).toHaveLength(1);
  world.model.on('Reply with the one word', httpError(401, 'The key is not valid'));
  expect(await world.cli(['doctor', '--live'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/\[missing\] A real turn ended as failed/),
  });
});

test.runIf(process.platform !== 'win32')(
  'each problem is named, and running its printed fix mends it',
  async () => {
    const world = await freshWorld({ DEEPSEEK_API_KEY: undefined });
    await world.cli(['setup', '--yes', '--client', 'codex']);
    const codexConfig = join(world.home, '.codex', 'config.toml');
    fs.writeFileSync(codexConfig, fs.readFileSync(codexConfig, 'utf8').replace('= 86400', '= 600'));
    const servers = {
      'dsh-foreman': { command: '/gone/node', env: { TOKEN: 'sk-theirs' } },
      'dsh-baton': { command: 'x' },
    };
    writeFiles(world.home, {
      '.claude.json': JSON.stringify({ mcpServers: servers }),
      '.cursor/mcp.json': '{}',
    });

    const report = await world.json(['doctor']);

    const { key, ...fixable } = problemsIn(report);
    expect(report).toMatchObject({ ok: false, exit_code: 1, api_key_present: false });
    expect(JSON.stringify(report)).not.toContain('sk-theirs');
    expect(key.fix).toContain('DEEPSEEK_API_KEY');
    expect(Object.keys(fixable)).toEqual([
      'plugin:web',
      'client:claude-code',
      'client:codex',
      'client:cursor',
      'replace:claude-code:dsh-baton',
    ]);
    for (const { fix } of Object.values(fixable)) await world.exec('sh', ['-c', fix]);
    expect(Object.keys(problemsIn(await world.json(['doctor'])))).toEqual(['key']);
    expect(readJson(world.home, '.claude.json').mcpServers['dsh-foreman'].env.TOKEN).toBe('sk-theirs');
  },
);

test('a missing Harness is the error, and no daemon is started for it', async () => {
  const world = await freshWorld({ DSH_BIN: 'no-such-dsh' });
  const report = await world.json(['doctor']);
  expect(report).toMatchObject({ ok: false, dsh_available: false, dsh_version: null });
  expect(problemsIn(report).dsh.fix).toContain('DSH_BIN is no-such-dsh');
  expect(await world.json(['daemon', 'status'])).toEqual({ running: false });
});

test.runIf(process.platform === 'linux')('a Linux without bubblewrap is told to install it', async () => {
  const world = await freshWorld();
  const { sandbox } = problemsIn(await world.json(['doctor'], { env: { PATH: world.project() } }));
  expect(sandbox).toMatchObject({ status: 'missing', fix: expect.stringContaining('bubblewrap') });
});

test("on an old Node, doctor says so in dshx's keys, and other commands are refused", async () => {
  const world = await freshWorld();
  const asOld = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"20.11.0"})';
  const json = async (...args) =>
    JSON.parse((await world.exec(process.execPath, ['--import', asOld, cliPath, ...args, '--json'])).stdout);
  expect(await json('doctor')).toMatchObject({
    exit_code: 1,
    node_version: '20.11.0',
    node_supported: false,
    api_key_present: true,
  });
  expect(await json('run', 'doctor')).toMatchObject({ exit_code: 2, reason: 'invalid_input' });
});

test("a client's plugin with no app to start is pointed out", async () => {
  const world = await freshWorld({ DSH_BIN: 'missing' });
  writeFiles(world.home, { '.claude/settings.json': '{"enabledPlugins":{"dsh-foreman@dsh-foreman":true}}' });
  expect((await world.cli(['doctor'])).stdout).toMatch(
    /no app for it to start\.\n.*setup --client claude-code/,
  );
});
