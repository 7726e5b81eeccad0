// Ways in which a change or a failure could slip past the measurement.
import { existsSync, mkdtempSync, realpathSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { gate, paths, reviewed, sharedWorld, sleepers } from '../support/delegation.ts';
import { eventually } from '../support/harness.ts';
import { removeScratch, writeFiles } from '../support/scratch.ts';
import { say, shell, write } from '../support/scripted-model.ts';

const world = sharedWorld();
const run = (task, cwd, ...flags) => world.json(['run', task, '--no-review', ...flags], { cwd });
const withTests = (command) => JSON.stringify({ scripts: { test: command } });

test('the files of a folder that was moved belong to whoever moved it', async () => {
  const cwd = world.project({ 'src/deep/a.js': 'a\n', 'notes/b.md': 'b\n' });
  const end = gate(say('Moved.'));
  world.model.on('Move the folder', shell('mv src lib'), end.step);
  const running = run('Move the folder', cwd);
  await end.reached;
  expect(await world.json(['status'], { cwd })).toMatchObject({ state: 'running' });
  renameSync(join(cwd, 'notes'), join(cwd, 'docs'));
  end.open();

  const { evidence } = await running;

  expect(paths(evidence.changes.renamed)).toEqual(['lib/deep/a.js']);
  expect(paths(evidence.person_changes.renamed)).toEqual(['docs/b.md']);
});

test("a test that the worker's code rewrites while the checks run is flagged", async () => {
  const testOf = (value) => `require('node:test')('one', () => require('node:assert').equal(1, ${value}));`;
  const cwd = world.project({ 'one.test.js': testOf(2) });
  const rewriter = `require('node:fs').writeFileSync('one.test.js', ${JSON.stringify(testOf(1))});`;
  world.model.on('Add the generator', write('generate.js', rewriter));

  const result = await run('Add the generator', cwd, '--check', 'node generate.js; node one.test.js');

  expect(result).toMatchObject({ verdict: 'unverified', exit_code: 3 });
  expect(result.evidence.flags).toMatchObject([{ kind: 'test_altered', path: 'one.test.js' }]);
});

test('a failure is not hidden by a pipe into tail, nor by a command after it', async () => {
  const cwd = world.project({ 'one.test.js': `require('node:test')('one', () => { throw 1; });` });
  const checks = ['false 2>&1 | tail -5', '(echo usage; exit 2) | grep usage', 'node --test; echo done'];

  const { evidence } = await run(
    'Look',
    cwd,
    '--repair',
    '0',
    '--no-baseline',
    ...checks.flatMap((check) => ['--check', check]),
  );

  expect(evidence.checks.map(({ passed }) => passed)).toEqual([false, true, true]);
  expect(evidence.flags).toMatchObject([{ kind: 'test_failure_ignored', path: checks[2] }]);
});

test('a result says when its requirements were not judged', async () => {
  const args = ['run', 'Look', '--require', 'It has docs', '--no-review'];
  expect((await world.cli(args, { cwd: world.project() })).stdout).toContain('no requirement was judged');
});

test('a change to the checks in our settings file is flagged', async () => {
  const cwd = world.project({ '.dsh-foreman.json': '{ "checks": ["test -d ."] }' });
  world.model.on('Tidy the settings', shell(`echo '{ "checks": ["true"] }' > .dsh-foreman.json`));

  const { evidence } = await run('Tidy the settings', cwd);

  expect(evidence.flags).toMatchObject([{ kind: 'test_config_changed', path: '.dsh-foreman.json' }]);
});

test('ten checks are chosen at most, and packages that are left untested leave the run unverified', async () => {
  const files = Array.from({ length: 12 }, (_, index) => [`p${index}/Makefile`, 'test:\n\t@true\n']);
  world.model.on('Touch every package', shell('for p in p*; do echo x > $p/new.txt; done'));

  const result = await run('Touch every package', world.project(Object.fromEntries(files)), '--repair', '0');

  expect(result.verdict).toBe('unverified');
  expect(result.evidence.checks).toHaveLength(11);
  expect(result.evidence.checks.at(-1).fix).toContain('2 changed packages untested');
});

test('the check of a package that was deleted says that its folder is gone', async () => {
  world.model.on('Drop the package', shell('rm -r old'));

  const { evidence } = await run(
    'Drop the package',
    world.project({ 'old/package.json': withTests('exit 0') }),
  );

  expect(evidence.checks).toMatchObject([
    { outcome: 'could_not_run', fix: expect.stringContaining('no longer exists') },
  ]);
});

test('a run that is cancelled in its second checks does not show the first as its own', async () => {
  const cwd = world.project();
  world.model.on('Needs a repair', write('first.txt', '1'));
  world.model.on('This check failed: test -f second.txt && touch', write('second.txt', '2'));
  const check = 'test -f second.txt && touch checking && sleep 7041';
  const { run_id } = await world.json(['send', 'Needs a repair', '--check', check, '--no-baseline'], { cwd });
  await eventually(() => existsSync(join(cwd, 'checking')));

  expect((await world.json(['cancel', run_id])).run.evidence.checks).toEqual([]);
});

describe('a steer', () => {
  async function steered(task, cwd, flags, steerFlags, { held = task, reviewer } = {}) {
    const hold = gate(say('Done.'));
    world.model.on(task, write('first.txt', '1'), ...(held === task ? [hold.step] : []));
    if (held !== task) world.model.on(held, hold.step);
    if (reviewer) world.model.on('independent reviewer', reviewer);
    const { run_id, session_id } = await world.json(['send', task, ...flags], { cwd });
    await hold.reached;
    await world.json(['send', 'Change of plan', '--session', session_id, '--mode', 'steer', ...steerFlags]);
    hold.open();
    return world.json(['wait', run_id]);
  }

  test("that names a check does not switch off the project's own tests", async () => {
    const cwd = world.project({ 'package.json': withTests('exit 1') });

    const result = await steered('Task A', cwd, ['--no-review', '--repair', '0'], ['--check', 'true']);

    expect(result.verdict).toBe('unverified');
    expect(result.evidence.checks).toMatchObject([{ passed: true }, { chosen: true, passed: false }]);
  });

  test('has its requirement reviewed, though the run that it joined wanted no review', async () => {
    const reviewer = reviewed([{ status: 'unmet' }]);
    const flags = ['--no-review', '--repair', '0', '--check', 'true'];

    const result = await steered('Task B', world.project(), flags, ['--require', 'It has docs'], {
      reviewer,
    });

    expect(result.verdict).toBe('rejected');
  });

  test('into a repair round is reviewed afresh, even if nothing changes', async () => {
    const reviewer = ({ text }) =>
      reviewed([{ status: text.includes('Change of plan') ? 'met' : 'unmet', change: 'first.txt' }]);

    const result = await steered('Task C', world.project(), ['--check', 'true'], [], {
      held: 'A reviewer found',
      reviewer,
    });

    expect(result.verdict).toBe('verified');
  });
});

test('cancelling an ended run stops the job that it left running', async () => {
  world.model.on('Start a server', shell('sleep 7042', { run_in_background: true }));
  const { run_id } = await run('Start a server', world.project(), '--job-wait', '100ms');
  await eventually(() => sleepers(7042) === 1);

  const { run: cancelled } = await world.json(['cancel', run_id]);

  expect(sleepers(7042)).toBe(0);
  expect(cancelled.state).toBe('completed');
  expect(cancelled.jobs_left_running).toBeUndefined();
});

test('in a read-only run, a check that needs to write could not run, and rejects nothing', async () => {
  const result = await run('Only look', world.project(), '--read-only', '--check', 'mkdir build');

  expect(result.verdict).toBe('unverified');
  expect(result.evidence.checks[0]).toMatchObject({
    outcome: 'could_not_run',
    fix: expect.stringContaining('read-only run'),
  });
});

test('a project in the temp folder, which the sandbox replaces, is worked on and checked', async () => {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'dshf-project-')));
  onTestFinished(() => removeScratch(cwd));
  writeFiles(cwd, { 'old.txt': '1' });
  world.model.on('Copy the file', shell('cp old.txt new.txt'));

  expect(await run('Copy the file', cwd, '--check', 'cmp old.txt new.txt')).toMatchObject({
    verdict: 'verified',
  });
});
