import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clientNamed, CLIENTS, userFile } from '../../src/setup/clients.ts';
import { entryFor } from '../../src/setup/entry.ts';
import { isNewer } from '../../src/setup/installed.ts';
import { commandLine, commandScript } from '../../src/setup/launch.ts';
import { runtimeCandidates } from '../../src/setup/runtime.ts';
import { commandFile } from '../../src/setup/steps/command.ts';

const linux = { platform: 'linux', userHome: '/home/张 三', env: {} };
const mac = { platform: 'darwin', userHome: '/Users/张 三', env: {} };
const windows = { platform: 'win32', userHome: 'C:\\Users\\张 三', env: {} };
const withEnv = (machine, env) => ({ ...machine, env });

test.each([
  [linux, 'claude-desktop', '/home/张 三/.config/Claude/claude_desktop_config.json'],
  [mac, 'claude-desktop', '/Users/张 三/Library/Application Support/Claude/claude_desktop_config.json'],
  [windows, 'claude-desktop', 'C:\\Users\\张 三\\AppData\\Roaming\\Claude\\claude_desktop_config.json'],
  [withEnv(windows, { APPDATA: 'D:\\Data' }), 'vscode', 'D:\\Data\\Code\\User\\mcp.json'],
  [windows, 'codex', 'C:\\Users\\张 三\\.codex\\config.toml'],
  [withEnv(windows, { CODEX_HOME: 'D:\\代码' }), 'codex', 'D:\\代码\\config.toml'],
  [withEnv(mac, { CLAUDE_CONFIG_DIR: '/c' }), 'claude-code', '/c/.claude.json'],
  [withEnv(mac, { CLAUDE_CONFIG_DIR: '' }), 'claude-code', '/Users/张 三/.claude.json'],
  [withEnv(linux, { XDG_CONFIG_HOME: '/x' }), 'opencode', '/x/opencode/opencode.json'],
])('a config is found where its system and variables put it (%#)', (machine, id, file) => {
  expect(userFile(machine, clientNamed(id))).toBe(file);
});

test.each([linux, mac, windows])('every client has a file or a place to paste on $platform', (machine) => {
  const lost = CLIENTS.filter(
    (client) => !client.paste && !userFile(machine, client)?.startsWith(machine.userHome),
  );
  expect(lost).toEqual([]);
});

const nodeCandidates = (machine, listFolder) =>
  runtimeCandidates(machine, { execPath: '/wheel/dsh', versions: {} }, listFolder).map(
    ({ command }) => command,
  );

test.each([linux, mac, windows])(
  "the desktop app's own runtime is the last resort on $platform, and the wheel's none",
  (machine) => {
    const desktop = { execPath: 'DeepSeek Harness', versions: { electron: '40.0.0' } };
    expect(runtimeCandidates(machine, desktop, () => []).at(-1)).toEqual({
      command: 'DeepSeek Harness',
      env: { ELECTRON_RUN_AS_NODE: '1' },
    });
    expect(nodeCandidates(machine, () => [])).not.toContain('/wheel/dsh');
  },
);

test('Node is looked for on PATH and where installers put it, never in a project', () => {
  expect(
    nodeCandidates(withEnv(windows, { Path: '.;D:\\app\\node_modules\\.bin;D:\\my tools' }), () => []).slice(
      0,
      2,
    ),
  ).toEqual(['D:\\my tools\\node.exe', 'C:\\Program Files\\nodejs\\node.exe']);
  const onMac = nodeCandidates(withEnv(mac, { PATH: ':/bin' }), () => ['v24.1.0']);
  expect(onMac.slice(0, 2)).toEqual(['/bin/node', '/opt/homebrew/bin/node']);
  expect(onMac).toContain('/Users/张 三/.nvm/versions/node/v24.1.0/bin/node');
  expect(nodeCandidates(linux, () => [])).toContain('/usr/bin/node');
});

describe('commands', () => {
  const launch = {
    command: 'C:\\Program Files\\DeepSeek Harness\\100%.exe',
    args: ["C:\\Users\\张 三\\it's\\cli.js"],
    env: { ELECTRON_RUN_AS_NODE: '1' },
  };

  test('are printed for PowerShell on Windows', () => {
    expect(commandLine(windows, launch, 'doctor')).toBe(
      "$env:ELECTRON_RUN_AS_NODE='1'; & 'C:\\Program Files\\DeepSeek Harness\\100%.exe' 'C:\\Users\\张 三\\it''s\\cli.js' doctor",
    );
  });

  test('the Windows script is ASCII for a Chinese user name, and switches code page for any other Chinese path', () => {
    expect(commandFile(windows)).toBe(
      'C:\\Users\\张 三\\AppData\\Local\\Microsoft\\WindowsApps\\dsh-foreman.cmd',
    );
    expect(commandScript(windows, launch).split('\r\n').slice(2)).toEqual([
      'setlocal',
      'set "ELECTRON_RUN_AS_NODE=1"',
      `"C:\\Program Files\\DeepSeek Harness\\100%%.exe" "%USERPROFILE%\\it's\\cli.js" %*`,
      '',
    ]);
    expect(commandScript(windows, { ...launch, command: 'D:\\软件\\node.exe' })).toContain('chcp 65001');
  });

  test.runIf(process.platform !== 'win32')('any path reaches sh as text', async () => {
    await fc.assert(
      fc.property(fc.string(), (word) => {
        const line = commandLine(linux, { command: 'printf', args: ['%s', `${word} 中`], env: {} });
        expect(execFileSync('sh', ['-c', line], { encoding: 'utf8' })).toBe(`${word} 中`);
      }),
      { seed: 5, numRuns: 30 },
    );
  });
});

describe('an entry', () => {
  const launch = { command: '/node', args: ['/cli.js'], env: {} };
  const entry = (id, existing, machine = linux) => entryFor(machine, clientNamed(id), launch, existing);

  test("tells the server a limit just under the client's", () => {
    expect(entry('claude-code')).toMatchObject({ timeout: 86_400_000, env: { DSH_FOREMAN_WAIT_S: '86340' } });
    expect(entry('cursor')).toEqual({ command: '/node', args: ['/cli.js', 'mcp'] });
  });

  test("keeps the user's values and options", () => {
    const existing = {
      command: 'npx',
      args: ['x', 'mcp', '--tools', 'all'],
      tool_timeout_sec: 600,
      env_vars: ['MINE'],
    };
    expect(entry('codex', existing)).toMatchObject({
      args: ['/cli.js', 'mcp', '--tools', 'all'],
      tool_timeout_sec: 600,
      env: { DSH_FOREMAN_WAIT_S: '540' },
      env_vars: expect.arrayContaining(['MINE', 'DEEPSEEK_API_KEY']),
    });
    expect(entry('codex', { env: { DSH_FOREMAN_WAIT_S: '20' } }).env.DSH_FOREMAN_WAIT_S).toBe('20');
  });

  test('shortens a wait that the client would cut off', () => {
    expect(entry('codex', { ...entry('codex'), tool_timeout_sec: 60 }).env.DSH_FOREMAN_WAIT_S).toBe('50');
  });

  test('names where Harness is for a client that passes no variables, but never a key', () => {
    const machine = withEnv(linux, { DSH_BIN: '/dsh', DEEPSEEK_API_KEY: 'sk-made-up' });
    expect(entry('cursor', undefined, machine).env).toEqual({ DSH_BIN: '/dsh' });
  });
});

test('versions are ordered as npm orders them', () => {
  const versions = ['0.2.0', '0.9.1', '0.10.0-alpha.2', '0.10.0-rc.2', '0.10.0-rc.10', '0.10.0', '1.0.0'];
  for (const [index, version] of versions.entries())
    expect(versions.filter((other) => isNewer(version, other))).toEqual(versions.slice(0, index));
});
