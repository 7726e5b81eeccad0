import { expect, test } from 'vitest';
import { discoverChecks } from '../../src/evidence/discover-checks.ts';
import { viewOf } from './corpus/index.ts';

const manifest = (test, rest = {}) => JSON.stringify({ scripts: { test }, ...rest });
const discover = async (files, ...changed) =>
  (await discoverChecks(viewOf(files), changed)).map(
    ({ command, directory }) => `${directory}$ ${command.replace('.cmd', '')}`,
  );

test.each([
  [{ 'package.json': `\uFEFF${manifest('jest')}` }, 'src/a.js', '$ npm test'],
  [{ 'package.json': manifest('jest'), 'yarn.lock': '' }, 'a.ts', '$ yarn test'],
  [{ 'package.json': manifest('jest'), 'bun.lock': '' }, 'a.ts', '$ bun run test'],
  [{ 'package.json': manifest('jest', { packageManager: 'pnpm@10.0.0' }) }, 'a.css', '$ pnpm test'],
  [{ 'crates/a/Cargo.toml': '', 'Cargo.toml': '' }, 'crates/a/src/lib.rs', 'crates/a$ cargo test'],
  [{ 'go.mod': '', 'package.json': manifest('jest') }, 'x/a.go', '$ go test ./...'],
  [{ Makefile: 'all:\n\tcc a.c\ncheck: all\n\t./a.out\n' }, 'a.c', '$ make check'],
  [{ 'tests/test_a.py': '', 'uv.lock': '' }, 'a.py', '$ uv run --no-sync python -m pytest'],
  [
    { 'api/pyproject.toml': '', 'api/tests/test_a.py': '' },
    'api/a.py',
    expect.stringMatching(/^api\$ .*-m pytest$/),
  ],
  [{ 'package.json': manifest('jest') }, 'tools/make-data.py', '$ npm test'],
])('finds the command of %j', async (files, changed, command) => {
  expect(await discover(files, changed)).toEqual([command]);
});

test.each([
  [{ 'package.json': manifest('echo "Error: no test specified" && exit 1') }],
  [{ 'package.json': manifest('jest --watchAll') }],
  [{ 'package.json': '{ broken' }],
  [{ 'pyproject.toml': '', Makefile: '.PHONY: test\nbuild:\n\tcc a.c\n' }],
])('finds nothing in %j', async (files) => {
  expect(await discover(files, 'a.js', 'a.py')).toEqual([]);
});

test('in a monorepo, each changed package is tested by its own script or else the one above', async () => {
  const files = {
    'package.json': manifest('vitest'),
    'pnpm-lock.yaml': '',
    'packages/a/package.json': manifest('vitest'),
    'packages/b/package.json': '{}',
    'packages/c/package.json': manifest('vitest'),
  };
  expect(await discover(files, 'packages/b/x.ts', 'packages/a/x.ts', 'packages/a/src/y.ts')).toEqual([
    'packages/a$ pnpm test',
    '$ pnpm test',
  ]);
});
