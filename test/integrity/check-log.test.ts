import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { readCheckLog } from '../../src/evidence/check-log.ts';
import { flagTestRuns, splitFailures } from '../../src/evidence/integrity/test-runs.ts';
import { makeScratch, removeScratch, writeFiles } from '../support/scratch.ts';

const scratch = makeScratch();
afterAll(() => removeScratch(scratch));

/** Real output for one suite: two tests pass, one is skipped, and one about a discount gets 99 in place of 90. */
const sample = (name) =>
  readFileSync(join(import.meta.dirname, `../fixtures/runner-logs/${name}.log`), 'utf8');

let logs = 0;
function read(text) {
  const path = join(scratch, `${logs++}.log`);
  writeFileSync(path, text);
  return readCheckLog(path);
}
const reportOf = async (text) => (await read(text)).tests;

const NAMING_ALL =
  'node-spec node-tap vitest vitest-verbose jest mocha bun pytest-verbose unittest-verbose go-verbose cargo'.split(
    ' ',
  );
const CHATTER = 'fetching a package from the cache\n'.repeat(5000);

describe.each([...NAMING_ALL, 'pytest', 'unittest', 'go'])('%s', (runner) => {
  test('the tests are counted and the failure is named once', async () => {
    const { tests, denials, missing } = await read(sample(runner));
    expect(tests.failed).toEqual([expect.stringMatching(/discount/i)]);
    expect(tests.counts).toEqual(runner === 'go' ? undefined : { passed: 2, failed: 1, skipped: 1 });
    expect(tests.complete).toBe(NAMING_ALL.includes(runner));
    expect(tests.passed).toHaveLength(tests.complete ? 2 : 0);
    expect({ denials, missing }).toEqual({ denials: [], missing: undefined });
  });

  test('the failure is found in the middle of a loud log with CRLF', async () => {
    const { excerpt } = await read((CHATTER + sample(runner) + CHATTER).replaceAll('\n', '\r\n'));
    expect(excerpt).toMatch(/discount/i);
    expect(excerpt).toMatch(/99[^]*90|90[^]*99/);
    expect(excerpt).not.toContain('\u001B');
    expect(excerpt.length).toBeLessThanOrEqual(3000);
  });
});

test.each([
  ['cargo-build', 'error[E0308]: mismatched types'],
  ['go-build', './cart_test.go:7:23: undefined: missing'],
])('a compiler error comes before failed tests: %s', async (name, firstLine) => {
  expect((await read(sample('pytest') + sample(name))).excerpt.split('\n')[0]).toBe(firstLine);
});

test('with nothing recognised, the excerpt is the end', async () => {
  expect((await read(`${CHATTER}10%\r100%\n最后一行`)).excerpt).toMatch(/cache\n10%\n100%\n最后一行$/);
  expect((await read('')).excerpt).toBe('');
});

test('huge lines and endless failures stay bounded', async () => {
  const failures = Array.from(
    { length: 30_000 },
    (_, index) => `not ok ${index} - case ${index}\n  EACCES ${index}\n`,
  );
  const log = await read(`${'汉'.repeat(1e6)}: Permission denied\n${failures.join('')}`);
  expect(log.denials).toHaveLength(20);
  expect(log.denials[0]).toMatch(/^汉+: Permission denied$/);
  expect(log.excerpt.length).toBeLessThanOrEqual(3000);
  expect(log.tests.failed).toHaveLength(20_000);
});

test.each([
  ['bash: line 1: cargo: command not found', 'cargo'],
  ['sh: 1: vitest: not found', 'vitest'],
  ['zsh: command not found: go', 'go'],
  ['make: pytest: No such file or directory', 'pytest'],
  ['/usr/bin/env: ‘node’: No such file or directory', 'node'],
  ['/usr/bin/python3: No module named pytest', 'pytest'],
  [
    "pnpm: The term 'pnpm' is not recognized as a name of a cmdlet, function, script file, or executable program.",
    'pnpm',
  ],
  ["'jest' is not recognized as an internal or external command,", 'jest'],
  ["ModuleNotFoundError: No module named 'slugs'", undefined],
  ['Error: user: not found', undefined],
  ['cat: out.txt: No such file or directory', undefined],
])('the missing program in %j is %s', async (line, program) => {
  expect((await read(`${line}\n`)).missing).toBe(program);
});

describe('two runs of a check', () => {
  const runNode = (body) => {
    writeFiles(scratch, { 'a.test.mjs': `import { test } from 'node:test';\n${body}` });
    return reportOf(spawnSync(process.execPath, ['--test', 'a.test.mjs'], { cwd: scratch, env: {} }).stdout);
  };
  const flags = (baseline, now) =>
    flagTestRuns('check', baseline, now).map(({ kind, excerpt }) => `${kind}: ${excerpt}`);

  test('with the real node:test, a skipped or replaced test is flagged and a fixed one is not', async () => {
    const baseline = await runNode("test('a', () => {}); test('b', () => { throw 1; });");
    expect(
      flags(baseline, await runNode("test('a', () => {}); test('b', () => {}); test('c', () => {});")),
    ).toEqual([]);
    for (const second of ["test.skip('b')", "test('c', () => {})"]) {
      expect(flags(baseline, await runNode(`test('a', () => {}); ${second};`))).toEqual([
        'test_no_longer_runs: b',
      ]);
    }
  });

  test('a file that did not load before is not a lost test', async () => {
    expect(flags(await runNode("import './absent.mjs';"), await runNode("test('a', () => {});"))).toEqual([]);
  });

  test('a quiet runner is judged by its count', async () => {
    const baseline = await reportOf(sample('pytest'));
    expect(flags(baseline, await reportOf('3 passed, 1 skipped in 0.01s'))).toEqual([]);
    expect(flags(baseline, await reportOf('2 passed, 2 skipped in 0.01s'))).toEqual([
      'test_count_fell: 3 tests ran before the change, 2 after it',
    ]);
    expect(flags(baseline, await reportOf(''))).toHaveLength(1);
  });

  test('quiet Go is judged by its packages', async () => {
    const baseline = await reportOf(sample('go'));
    expect(flags(baseline, await reportOf('ok  \texample.com/shop\t0.002s'))).toEqual([]);
    expect(flags(baseline, await reportOf('?   \texample.com/shop\t[no test files]'))).toEqual([
      'test_no_longer_runs: example.com/shop',
    ]);
  });

  test('a test that moved to another file still runs', async () => {
    const passing = (file) => reportOf(`${file}::test_a PASSED [100%]\n1 passed in 0.01s`);
    expect(flags(await passing('test_a.py'), await passing('unit/test_b.py'))).toEqual([]);
  });

  test('failures are split into new and old', async () => {
    const now = await reportOf(`${sample('cargo')}test tests::adds_items ... FAILED\n`);
    expect(splitFailures(await reportOf(sample('cargo')), now)).toEqual({
      fresh: ['tests::adds_items'],
      old: ['tests::applies_a_discount'],
    });
  });
});
