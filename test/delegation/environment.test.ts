// What a run gets from its caller's machine, and what it must not get from another caller's.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { findPowerShell } from '../../scripts/programs.ts';
import { checkLaunch } from '../../src/evidence/check-script.ts';
import { sharedWorld } from '../support/delegation.ts';
import { writeFiles } from '../support/scratch.ts';
import { shell } from '../support/scripted-model.ts';

const world = sharedWorld();

async function check(command, env) {
  const args = ['run', 'Look around', '--check', command, '--no-review', '--no-baseline', '--repair', '0'];
  const result = await world.json(args, { cwd: world.project(), env });
  return result.evidence?.checks[0] ?? result;
}

test("the first caller's virtual environment and full access do not reach the next caller's run", async () => {
  const outside = join(world.scratch, 'outside.txt');
  const first = {
    VIRTUAL_ENV: '/first/venv',
    PYTHONPATH: '/first',
    DSH_PERMISSION_MODE: 'danger-full-access',
  };
  const own = await check(`echo "$VIRTUAL_ENV" > ${outside}`, first);
  const other = await check('test -z "$VIRTUAL_ENV$PYTHONPATH"', {
    DSH_PERMISSION_MODE: 'danger-full-access',
  });
  const confined = await check(`rm ${outside}`);

  expect([own.outcome, other.outcome, confined.outcome]).toEqual(['passed', 'passed', 'could_not_run']);
  expect(readFileSync(outside, 'utf8')).toBe('/first/venv\n');
});

test("programs that tools have installed in the user's cache folder are found, and the rest is writable", async () => {
  writeFiles(join(world.home, '.cache'), {
    'pypoetry/virtualenvs/app/python': '',
    'ms-playwright/chromium': '',
  });
  const command =
    'cd "$XDG_CACHE_HOME" && ls pypoetry/virtualenvs/app/python ms-playwright/chromium && mkdir pypoetry/new';

  expect(await check(command)).toMatchObject({ outcome: 'passed' });
});

test('a Python edit of the same size, in the same second as the baseline, is what the check runs', async () => {
  const cwd = world.project({ 'm.py': 'ok = 0\n' });
  const sameSecond = 'touch -t 202001010000 m.py';
  world.model.on('Set ok', shell('echo "ok = 1" > m.py'));
  const command = `${sameSecond}; python3 -c "import m; assert m.ok"`;

  const result = await world.json(['run', 'Set ok', '--check', command, '--no-review'], { cwd });

  expect(result).toMatchObject({ verdict: 'verified', evidence: { repair_rounds: 0 } });
});

test.runIf(process.platform === 'linux')(
  'with no bubblewrap, a task is refused before any model request, unless it needs no sandbox',
  async () => {
    const PATH = join(world.scratch, 'bare-bin');
    mkdirSync(PATH);
    symlinkSync(which.sync('bash'), join(PATH, 'bash'));
    await world.cli(['daemon', 'stop']);
    const requests = world.model.requests.length;

    expect(await check('true', { PATH })).toMatchObject({
      exit_code: 1,
      run_id: null,
      error: expect.stringContaining('Install bubblewrap'),
    });
    expect(world.model.requests).toHaveLength(requests);
    expect(await check('true', { PATH, DSH_PERMISSION_MODE: 'danger-full-access' })).toMatchObject({
      passed: true,
    });
  },
);

const pwsh = findPowerShell();

describe('in PowerShell, a check', () => {
  function inPowerShell(command, files) {
    const { script } = checkLaunch(command, { shell: 'pwsh', platform: 'win32', env: {}, usesCargo: false });
    const env = {
      TMPDIR: world.scratch,
      POWERSHELL_TELEMETRY_OPTOUT: '1',
      DOTNET_ROOT: process.env.DOTNET_ROOT,
    };
    return world.exec(pwsh, ['-NoProfile', '-NonInteractive', '-Command', script], {
      cwd: world.project(files),
      env,
    });
  }

  test.each([
    ['node -e 0', 0],
    ['node -e "process.exit(7)"', 7],
    ['./test.ps1', 3],
    ['& { node -e "process.exit(4)" }', 4],
    ['Get-Content missing.txt', 1],
  ])('%s exits with %i', async (command, exitCode) => {
    const files = { 'test.ps1': 'node -e "process.exit(3)"' };
    expect(await inPowerShell(command, files)).toMatchObject({ exitCode });
  });

  test("keeps the user's Cargo settings", async () => {
    writeFiles(world.home, { '.cargo/config.toml': '# a mirror' });
    expect(await inPowerShell('Get-Content "$env:CARGO_HOME/config.toml"')).toMatchObject({
      stdout: '# a mirror',
    });
  });
});
