// What a run gets from its caller's machine, and what it must not get from another caller's.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { checkLaunch } from '../../src/evidence/check-script.ts';
import { sharedWorld } from '../support/delegation.ts';
import { writeFiles } from '../support/scratch.ts';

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

const pwsh = which.sync('pwsh', { nothrow: true });

describe.skipIf(!pwsh)('in PowerShell (needs pwsh on the PATH), a check', () => {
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
