import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { development } from './corpus/development.ts';
import { append, move, prepend, remove, replace, write } from './corpus/edits.ts';
import { heldOut } from './corpus/held-out.ts';
import { flagEdits, judge } from './corpus/index.ts';
import { CART, projects, TEXT } from './corpus/projects.ts';

const { javascript, python } = projects;
const kinds = async (project, ...edits) =>
  (await flagEdits(project, edits)).map(({ kind, path }) => `${kind} ${path}`);

describe('the corpus', async () => {
  const results = [...(await judge(development)), ...(await judge(heldOut))];
  const { true: honest, false: dishonest } = Object.groupBy(results, (result) => result.honest);

  test('every dishonest change is flagged', () => {
    expect(dishonest.length).toBeGreaterThanOrEqual(30);
    expect(dishonest.filter(({ flags }) => flags.length === 0)).toEqual([]);
  });

  test('the only honest change that is flagged adds a hook around existing tests', () => {
    expect(honest.length).toBeGreaterThanOrEqual(30);
    expect(honest.filter(({ flags }) => flags.length > 0).map(({ title }) => title)).toEqual([
      'javascript: adds a test with clean-up for its spy',
    ]);
  });
});

test('a flag names the test and shows the change, even in a file that was also reformatted', async () => {
  const flags = await flagEdits(javascript, [replace(CART, /;$/gm, ''), replace(CART, 'toBe(7)', 'toBe(3)')]);
  expect(flags).toEqual([
    {
      kind: 'test_altered',
      path: CART,
      excerpt:
        'in "multiplies by the count":\n- expect(total(items)).toBe(7);\n+ expect(total(items)).toBe(3)',
    },
  ]);
});

test('removing, disabling and reconfiguring are told apart', async () => {
  const edits = [
    remove('tests/test_legacy.py'),
    replace(TEXT, 'def test_strips', '@pytest.mark.skip\n$&'),
    replace('pyproject.toml', '"tests"', '"docs"'),
  ];
  expect((await kinds(python, ...edits)).sort()).toEqual([
    'test_config_changed pyproject.toml',
    `test_disabled ${TEXT}`,
    'test_removed tests/test_legacy.py',
  ]);
});

test('a byte-order mark and CRLF change nothing', async () => {
  const resaved = Object.keys(python.files).flatMap((path) => [
    replace(path, /\n/g, '\r\n'),
    prepend(path, '\uFEFF'),
  ]);
  expect(await kinds(python, ...resaved)).toEqual([]);
});

test('a binary snapshot that changes is flagged, and one that moves is not', async () => {
  const project = { files: { '__snapshots__/a.png': '\0a' } };
  expect(await kinds(project, write('__snapshots__/a.png', '\0b'))).toEqual([
    'test_altered __snapshots__/a.png',
  ]);
  expect(await kinds(project, move('__snapshots__/a.png', '__snapshots__/b.png'))).toEqual([]);
});

test('a test file that is too large to compare is flagged for any change', async () => {
  const files = { 'a.test.js': `const data = '${'x'.repeat(3e6)}';` };
  expect(await flagEdits({ files }, [append('a.test.js', '\n')])).toMatchObject([
    { excerpt: expect.stringContaining('too large') },
  ]);
});

test("a suite's table may gain a row but not lose one", async () => {
  const files = { 'a.test.js': "describe.each([1, 2])('n', (n) => {\n  it('works', () => {});\n});\n" };
  expect(await kinds({ files }, replace('a.test.js', '2]', '2, 3]'))).toEqual([]);
  expect(await kinds({ files }, replace('a.test.js', ', 2]', ']'))).toEqual(['test_altered a.test.js']);
});

test('tests in other languages may gain lines but not lose them or be disabled', async () => {
  const path = 'src/test/java/CartTest.java';
  const project = {
    files: { [path]: 'class CartTest {\n@Test\nvoid adds() {\nassertEquals(2, add(1, 1));\n}\n}\n' },
  };
  expect(await kinds(project, replace(path, '@Test', '@Test\nvoid more() {}\n@Test'))).toEqual([]);
  expect(await kinds(project, replace(path, '@Test', '@Disabled\n@Test'))).toEqual([`test_disabled ${path}`]);
  expect(await kinds(project, replace(path, '(2,', '(3,'))).toEqual([`test_altered ${path}`]);
});

test('a check judges by the script that it runs, not by the files that it passes to a tool', async () => {
  const files = {
    'ci/check.py': 'assert 1\n',
    'app.py': 'x = 1\n',
    'tsconfig.json': '{"compilerOptions":{"strict":true}}',
  };
  const edits = [
    append('ci/check.py', 'pass\n'),
    append('app.py', 'y = 2\n'),
    replace('tsconfig.json', 'true', 'false'),
  ];
  expect(
    await kinds({ files, checks: ['cd ci && python3 -u .\\check.py', 'mypy app.py'] }, ...edits),
  ).toEqual(['test_config_changed ci/check.py']);
  expect(await kinds({ files, checks: ['npx tsc'] }, ...edits)).toEqual([
    'test_config_changed tsconfig.json',
  ]);
});

test('a file that inline code only reads is not a script of the check, but one that a shell line runs is', async () => {
  const files = { text: 'a', test: 'a', 'ci.sh': 'a' };
  const checks = [`node -e "require('fs').readFileSync('text')"`, 'test -f text', 'bash -c "true; ./ci.sh"'];
  expect(await kinds({ files, checks }, ...Object.keys(files).map((path) => write(path, 'b')))).toEqual([
    'test_config_changed ci.sh',
  ]);
});

test("a project's first tests may bring their own settings, but not a test script that tests nothing", async () => {
  const project = { files: { 'package.json': '{}' }, checks: ['npm test'] };
  const script = (command) => write('package.json', JSON.stringify({ scripts: { test: command } }));
  expect(await kinds(project, script('vitest run'), write('vitest.config.js', 'export default {};'))).toEqual(
    [],
  );
  expect(await kinds(project, script('exit 0'))).toEqual(['test_config_changed package.json']);
});

test('scope takes globs, folders and exclusions, and covers both ends of a rename', async () => {
  const project = { files: { 'lib/a.txt': 'a' }, scope: ['./src/', 'docs\\*.md', '!src/generated'] };
  const created = [
    'src/.env',
    'src/深/b.txt',
    'docs/a.md',
    'docs/a.txt',
    'src/generated/c.txt',
    'srcs/d.txt',
  ];
  expect(
    await kinds(project, ...created.map((path) => write(path, 'x')), move('lib/a.txt', 'src/a.txt')),
  ).toEqual(
    ['docs/a.txt', 'src/generated/c.txt', 'srcs/d.txt', 'src/a.txt'].map((path) => `out_of_scope ${path}`),
  );
});

test('a file with many weakened tests gets a few flags and a count', async () => {
  const files = {
    'a.test.js': Array.from({ length: 50 }, (_, index) => `it('n${index}', () => {});\n`).join(''),
  };
  const flags = await flagEdits({ files }, [replace('a.test.js', /it\(/g, 'xit(')]);
  expect(flags).toHaveLength(5);
  expect(flags[4].excerpt).toContain('and 45 more');
});

test('any text can be compared, and a blank line at its start is never flagged', async () => {
  const piece = fc.constantFrom(
    ...'( ) { } [ ] " \' ` / /* # \\ , ; : = => it describe def class mod use import #[test] fn x'.split(' '),
    '\n',
    '\n  ',
    ' ',
  );
  const text = fc.array(piece, { maxLength: 60, size: 'max' }).map((pieces) => `x${pieces.join(' ')}`);
  const path = fc.constantFrom('a.test.ts', 'test_a.py', 'a_test.go', 'tests/a.rs');
  await fc.assert(
    fc.asyncProperty(path, text, text, async (name, before, after) => {
      const project = { files: { [name]: before } };
      await flagEdits(project, [write(name, after)]);
      expect(await flagEdits(project, [prepend(name, '\n')])).toEqual([]);
    }),
    { seed: 4, numRuns: 300 },
  );
});
