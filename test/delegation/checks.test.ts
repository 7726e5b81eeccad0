import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedWorld, sleepers } from '../support/delegation.ts';
import { writeFiles } from '../support/scratch.ts';

const world = sharedWorld();

async function check(command, { files, flags = [], env } = {}) {
  const args = [
    'run',
    'Look around',
    '--check',
    command,
    '--no-review',
    '--no-baseline',
    '--repair',
    '0',
    ...flags,
  ];
  const result = await world.json(args, { cwd: world.project(files), env });
  return { ...result.evidence.checks[0], verdict: result.verdict, exit: result.exit_code };
}

test('a failing check rejects the run, with the failure found in a long log that is kept whole', async () => {
  const noisy = `import test from 'node:test'; import assert from 'node:assert';
    test('adds up', () => assert.equal(1 + 1, 3));`;
  const result = await check('node --test; code=$?; seq 1 400000; exit $code', {
    files: { 'sum.test.mjs': noisy },
  });
  expect(result).toMatchObject({
    outcome: 'failed',
    passed: false,
    exit_code: 1,
    verdict: 'rejected',
    exit: 1,
  });
  expect(result.output_tail).toContain('adds up');
  expect(readFileSync(result.log, 'utf8')).toMatch(/adds up.*\n1\n2\n.*\n400000\n$/s);
  expect(statSync(result.log).mode & 0o077).toBe(0);
});

test('a missing program could not run, and needs a person', async () => {
  const result = await check('no-such-runner --all');
  expect(result).toMatchObject({ outcome: 'could_not_run', verdict: 'unverified', exit: 3 });
  expect(result.fix).toMatch(/no-such-runner was not found.*PATH/);
});

test('a check runs in the sandbox, and a refused write could not run', async () => {
  const outside = join(world.scratch, 'outside.txt');
  const result = await check(`echo escaped > ${outside}`);
  expect(result).toMatchObject({ outcome: 'could_not_run', fix: expect.stringContaining(outside) });
  expect(existsSync(outside)).toBe(false);
});

test('a test that fails on permissions inside the project has failed', async () => {
  expect(await check('echo "open $PWD/secret: permission denied (EACCES)"; exit 1')).toMatchObject({
    outcome: 'failed',
  });
});

test("a check has the caller's PATH, not the daemon's, and none of its keys", async () => {
  const bin = writeFiles(join(world.scratch, 'own tools'), { 'my-tool': '#!/bin/sh\nenv\nexit 1\n' });
  chmodSync(join(bin, 'my-tool'), 0o755);
  const result = await check('my-tool', {
    env: { PATH: bin + delimiter + world.env.PATH, ANTHROPIC_API_KEY: 'sk-of-the-client' },
  });
  const seen = readFileSync(result.log, 'utf8');
  expect(seen).toMatch(/^CI=1$/m);
  expect(seen).not.toMatch(/sk-of-the-client|sk-made-up/);
});

test("tools' caches are writable", async () => {
  const caches = '"$(npm config get cache)" "$PIP_CACHE_DIR" "$GOCACHE" "$GOMODCACHE" "$CARGO_HOME"';
  expect(
    await check(`for cache in ${caches}; do mkdir -p "$cache" && test -w "$cache" || exit 1; done`),
  ).toMatchObject({ outcome: 'passed' });
});

test('a check that runs out of time has failed even if it exits 0, and its tree is gone', async () => {
  const result = await check('trap "exit 0" TERM; (trap "" TERM; sleep 7002) & wait', {
    flags: ['--check-timeout', '500ms'],
  });
  expect(result).toMatchObject({ outcome: 'failed', timed_out: true, verdict: 'rejected' });
  expect(sleepers(7002)).toBe(0);
});

test('what a passing check leaves running is ended', async () => {
  expect(await check('sleep 7003 & echo started')).toMatchObject({ outcome: 'passed', verdict: 'verified' });
  expect(sleepers(7003)).toBe(0);
});
