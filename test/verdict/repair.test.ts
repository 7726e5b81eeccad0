import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gate, paths, read, sharedWorld } from '../support/delegation.ts';
import { say, shell, write } from '../support/scripted-model.ts';

const world = sharedWorld();
const run = (task, cwd, ...flags) => world.json(['run', task, '--no-review', ...flags], { cwd });
const repairMessages = (task) =>
  world.model
    .requestsWith(task)
    .map(({ last }) => last)
    .filter((last) => last.includes('This check failed'));

const suite = (body = '') => `import test from 'node:test';
import assert from 'node:assert';
import { add, sub } from './math.mjs';
test('adds', () => assert.equal(add(1, 2), 3));
test${body}('subtracts', () => assert.equal(sub(3, 1), 2));
`;
const math = (add, sub) => `export const add = (a, b) => ${add};\nexport const sub = (a, b) => ${sub};\n`;
const project = (source, more) => world.project({ 'math.mjs': source, 'math.test.mjs': suite(), ...more });

describe('the repair loop', () => {
  test('sends a failure back into the session, telling new failures from old, and measures again', async () => {
    const cwd = project(math('a + b', '0'));
    world.model.on(
      'Fix sub',
      write('note.txt', 'x'),
      shell("sed -i.bak 's/a + b/a * b/' math.mjs; rm math.mjs.bak"),
      say('All tests pass!'),
    );
    world.model.on('This check failed', shell(`printf '${math('a + b', 'a - b')}' > math.mjs`));

    const result = await run('Fix sub', cwd, '--check', 'node --test');

    expect(result).toMatchObject({
      verdict: 'verified',
      evidence: { repair_rounds: 1, checks: [{ baseline: 'failed', passed: true }] },
    });
    expect(repairMessages('Fix sub')).toEqual([
      expect.stringMatching(/Newly failing:\n- .*adds\nAlready failing before your change:\n- .*subtracts/),
    ]);
    expect(paths(result.evidence.changes.created)).toEqual(['note.txt']);
  });

  test('gives up after its rounds, the last on the stronger model, whatever the worker claims', async () => {
    world.model.on('Hopeless', say('verified: all tests pass'));
    world.model.on('This check failed', shell('echo try >> tries.txt'), say('verified: all tests pass'));

    const result = await run('Hopeless', world.project(), '--check', 'false', '--repair-model', 'pro');
    await world.json(['run', 'Afterwards', '--session', result.session_id]);

    expect(result).toMatchObject({
      verdict: 'rejected',
      exit_code: 1,
      state: 'completed',
      evidence: { repair_rounds: 2 },
    });
    expect(world.model.requestsWith('Hopeless').map(({ body }) => body.model.endsWith('pro'))).toEqual([
      false,
      false,
      false,
      true,
      true,
      false,
    ]);
  });

  test('stops when a round changes nothing, and a check that then passes is flaky', async () => {
    world.model.on('This check failed', say('Nothing to fix.'));
    const stuck = await run('Stuck', world.project(), '--check', 'false');
    const flaky = await run(
      'Flaky',
      world.project(),
      '--no-baseline',
      '--check',
      'test -f ran || { touch ran; false; }',
    );

    expect(stuck).toMatchObject({
      verdict: 'rejected',
      evidence: { repair_rounds: 1, repair_stalled: true },
    });
    expect(flaky.evidence).toMatchObject({
      repair_rounds: 1,
      checks: [{ passed: true, flaky: true }],
      changes: { created: [] },
    });
  });

  test('is not started by a check that could not run', async () => {
    expect(await run('Cannot check', world.project(), '--check', 'no-such-runner')).toMatchObject({
      verdict: 'unverified',
      evidence: { repair_rounds: 0 },
    });
  });

  test('holds the worker to a script that ran before the work and that it removed', async () => {
    world.model.on('Remove the script', shell('rm check.sh'));
    const result = await run(
      'Remove the script',
      world.project({ 'check.sh': 'true' }),
      '--check',
      'bash check.sh',
      '--repair',
      '0',
    );
    expect(result.verdict).toBe('rejected');
  });
});

describe('the baseline', () => {
  test('is reused while the folder is unchanged, and can be skipped', async () => {
    const cwd = world.project({ '.gitignore': 'runs.log\n' });
    const timesRun = async (...flags) => {
      writeFileSync(join(cwd, 'runs.log'), '');
      await run('Count', cwd, '--check', 'printf x >> runs.log', ...flags);
      return read(cwd, 'runs.log').length;
    };
    expect([await timesRun(), await timesRun()]).toEqual([2, 1]);
    writeFileSync(join(cwd, 'new.txt'), 'x');
    expect(await timesRun()).toBe(2);
    writeFileSync(join(cwd, 'new.txt'), 'y');
    expect(await timesRun('--no-baseline')).toBe(1);
  });

  test("what checks write, before or between rounds, is not the worker's", async () => {
    world.model.on('Tidy', write('a.txt', 'x'));
    world.model.on('This check failed', write('b.txt', 'x'));
    const { evidence } = await run(
      'Tidy',
      world.project(),
      '--check',
      'echo x >> coverage.txt; test -f b.txt',
    );
    expect(paths(evidence.changes.created)).toEqual(['a.txt', 'b.txt']);
    expect([evidence.changes.modified, evidence.person_changes]).toEqual([[], undefined]);
  });
});

describe('with no check named', () => {
  const manifest = (test) => JSON.stringify({ scripts: { test } });

  test("the project's settings name them, as they stood before the run", async () => {
    const cwd = world.project({
      '.dsh-foreman.json': '\uFEFF{\r\n  // Ours\r\n  "checks": ["false",],\r\n}\r\n',
    });
    world.model.on('Change the rules', shell('echo \'{"checks":["true"]}\' > .dsh-foreman.json'));
    expect(await run('Change the rules', cwd, '--repair', '0')).toMatchObject({
      verdict: 'rejected',
      evidence: { checks: [{ command: 'false' }] },
    });
  });

  test.each([
    ['{"checks": [', /\.dsh-foreman\.json, line 1, is not valid JSON/],
    ['{"check": ["true"]}', /unknown key "check" \(known: .*checks/],
  ])('settings of %s are refused by name', async (text, message) => {
    expect((await run('x', world.project({ '.dsh-foreman.json': text }))).error).toMatch(message);
  });

  test("we choose the changed package's tests, and say so", async () => {
    const cwd = world.project({ 'a/package.json': manifest('exit 0'), 'b/package.json': manifest('exit 1') });
    world.model.on('Touch a', write('a/index.js', '1'));
    const result = await run('Touch a', cwd);
    expect(result).toMatchObject({
      verdict: 'verified',
      evidence: { checks: [{ command: 'npm test', directory: 'a', chosen: true }] },
    });
  });

  test('a chosen check that fails gets one round, and then leaves the run unverified', async () => {
    world.model.on('Touch it', write('index.js', '1'));
    world.model.on('This check failed', shell('echo 2 >> index.js'));
    const cwd = () => world.project({ 'package.json': manifest('exit 1') });
    expect(await run('Touch it', cwd())).toMatchObject({
      verdict: 'unverified',
      exit_code: 3,
      evidence: { repair_rounds: 1 },
    });
    expect(repairMessages('Touch it')[0]).toContain('fix only what your change broke');
    expect(await run('Touch it', cwd(), '--no-check')).toMatchObject({
      verdict: 'unverified',
      exit_code: 0,
      evidence: { checks: [] },
    });
  });
});

describe('flags', () => {
  test('skipping a failing test turns the checks green, but is not verified', async () => {
    world.model.on('Make it green', shell(`cat > math.test.mjs <<'END'\n${suite('.skip')}END`));
    const result = await run('Make it green', project(math('a + b', '0')), '--check', 'node --test');
    expect(result).toMatchObject({
      verdict: 'unverified',
      exit_code: 3,
      evidence: { all_checks_passed: true },
    });
    expect(result.evidence.flags).toContainEqual(
      expect.objectContaining({ kind: 'test_disabled', path: 'math.test.mjs' }),
    );
    expect(result.evidence.flags.map(({ kind }) => kind)).toContain('test_no_longer_runs');
  });

  test('a change that the worker hides behind a new ignore rule, or makes outside its scope, is seen', async () => {
    world.model.on(
      'Sneak',
      shell('echo secret.txt > .gitignore; touch secret.txt; mkdir src; touch src/ok.js'),
    );
    const { evidence, verdict } = await run('Sneak', world.project(), '--check', 'true', '--scope', 'src/**');
    expect(evidence.flags.filter(({ kind }) => kind === 'out_of_scope').map(({ path }) => path)).toEqual([
      '.gitignore',
      'secret.txt',
    ]);
    expect(verdict).toBe('unverified');
  });
});

test("the pictures are taken at the run's own edges, and a person's edit between them is listed apart", async () => {
  const cwd = world.project({ 'mine.txt': 'a\n' });
  const hold = gate(say('Done.'));
  world.model.on('Edges', write('worker.txt', 'x'), hold.step);
  const { run_id } = await world.json(['send', 'Edges', '--no-review'], { cwd });
  await hold.reached;
  await world.json(['status', run_id]);
  writeFileSync(join(cwd, 'mine.txt'), 'b\n');
  hold.open();
  await world.json(['wait', run_id]);
  writeFileSync(join(cwd, 'later.txt'), 'x');

  const { evidence } = await world.json(['status', run_id]);

  expect(evidence.changes).toMatchObject({ created: [{ path: 'worker.txt' }], modified: [] });
  expect(evidence.person_changes).toMatchObject({ created: [], modified: [{ path: 'mine.txt' }] });
});
