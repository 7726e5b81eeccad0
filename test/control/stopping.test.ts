import { describe, expect, test } from 'vitest';
import { ask, gate, paths, sharedWorld, sleepers, subagent } from '../support/delegation.ts';
import { eventually } from '../support/harness.ts';
import { say, shell, stall, write } from '../support/scripted-model.ts';

const world = sharedWorld();
const stubborn = (seconds) => `trap "" TERM; (setsid sleep ${seconds} || true) & sleep ${seconds}`;

describe('cancel', () => {
  test('stops the turn, subagents, jobs and queue with no further model request, and the session stays usable', async () => {
    world.model.on(
      'Do everything',
      write('so-far.txt', 'x'),
      subagent('Everything child'),
      shell(stubborn(7030), { run_in_background: true }),
      shell(stubborn(7031)),
    );
    world.model.on('Everything child', shell(stubborn(7032)));
    const { run_id, session_id } = await world.json(['send', 'Do everything'], { cwd: world.project() });
    const queued = await world.json(['send', 'Never sent', '--session', session_id]);
    await eventually(() => [7030, 7031, 7032].every((seconds) => sleepers(seconds) > 0));
    const requests = world.model.requests.length;

    const cancelled = await world.json(['cancel', run_id]);

    expect([7030, 7031, 7032].map(sleepers)).toEqual([0, 0, 0]);
    expect(cancelled).toMatchObject({
      still_busy: false,
      queued_runs: [queued.run_id],
      run: { state: 'cancelled', exit_code: 1 },
    });
    expect(paths(cancelled.run.evidence.changes.created)).toEqual(['so-far.txt']);
    expect(await world.json(['cancel', run_id])).toMatchObject({ run: { state: 'cancelled' } });

    world.model.on('Carry on', say('Still here.'));
    expect(await world.json(['run', 'Carry on', '--session', session_id])).toMatchObject({
      ok: true,
      text: 'Still here.',
    });
    expect(world.model.requests.length).toBe(requests + 1);
    expect(world.model.requestsWith('Never sent')).toEqual([]);
  });

  test.each([
    ['before the work', []],
    ['after the work', ['--no-baseline']],
  ])('stops our own check %s', async (_when, flags) => {
    const cwd = world.project();
    await world.json(['send', 'Slow check', '--check', stubborn(7033), ...flags], { cwd });
    await eventually(() => sleepers(7033) > 0);
    expect(await world.json(['cancel'], { cwd })).toMatchObject({
      run: { state: 'cancelled', verdict: 'unverified' },
    });
    expect(sleepers(7033)).toBe(0);
  });

  test.each([
    ['run', 'SIGINT', 'cancelled'],
    ['run', 'SIGTERM', 'running'],
    ['wait', 'SIGINT', 'running'],
  ])('%s, on %s, leaves the run %s', async (command, signal, state) => {
    const hold = gate(say('Done.'));
    const [task, cwd] = [`Signal ${command} ${signal}`, world.project()];
    world.model.on(task, hold.step);
    if (command === 'wait') await world.json(['send', task], { cwd });
    const child = world.cli(command === 'run' ? ['run', task, '--json'] : ['wait', '--json', '-v'], { cwd });
    await (command === 'run' ? hold.reached : new Promise((resolve) => child.stderr.once('data', resolve)));

    child.kill(signal);
    const { stdout, exitCode } = await child;
    hold.open();

    expect(JSON.parse(stdout)).toMatchObject({ state, reason: 'interrupted', ok: false });
    expect(exitCode).toBe(1);
  });
});

describe('limits', () => {
  const run = (task, ...flags) =>
    world.json(['run', task, '--no-review', ...flags], { cwd: world.project() });

  test('the deadline ends the whole tree, and partial text is no success', async () => {
    world.model.on('Overrun', { ...shell(stubborn(7034)), text: 'All tests pass!' });
    const result = await run('Overrun', '--timeout', '2500');
    expect(result).toMatchObject({
      exit_code: 1,
      reason: 'timeout',
      state: 'failed',
      error: expect.stringContaining('2.5s'),
    });
    expect(sleepers(7034)).toBe(0);
  });

  test('the deadline ends a run whose Harness is frozen', async () => {
    const hold = gate(say('Never.'));
    world.model.on('Freeze', hold.step);
    const ending = run('Freeze', '--timeout', '3s');
    await hold.reached;
    const [{ pid }] = (await world.json(['daemon', 'status'])).hosts;
    process.kill(pid, 'SIGSTOP');
    const result = await ending.finally(() => process.kill(pid, 'SIGCONT'));
    expect(result).toMatchObject({ state: 'failed', reason: 'timeout' });
    expect(await run('Thawed')).toMatchObject({ ok: true });
  });

  test("the token budget counts subagents' tokens", async () => {
    world.model.on('Spend', subagent('Costly child'), stall);
    world.model.on('Costly child', { ...shell('sleep 7035'), usage: { output_tokens: 50_000 } });
    expect(await run('Spend', '--max-tokens', '20000')).toMatchObject({
      exit_code: 1,
      reason: 'token_budget',
    });
  });

  test.each([
    ['worker', [stall]],
    ['subagent', [subagent('Stalling child')]],
  ])('a %s whose model stalls ends the run', async (who, steps) => {
    world.model.on(`Stall as ${who}`, ...steps);
    world.model.on('Stalling child', stall);
    expect(await run(`Stall as ${who}`, '--no-progress', '1s')).toMatchObject({
      exit_code: 1,
      reason: 'no_progress',
    });
  });

  test('the no-progress clock stands still during tools, questions and checks', async () => {
    world.model.on('Be patient', shell('sleep 2.2'), ask({ id: 'q', question: 'Go on?' }));
    const { run_id } = await run(
      'Be patient',
      '--no-progress',
      '2s',
      '--check',
      'sleep 2.2',
      '--no-baseline',
    );
    await world.json(['wait', run_id, '--for-person', '--timeout', '2.2']);
    expect(await world.json(['answer', run_id, 'yes', '--wait'])).toMatchObject({ verdict: 'verified' });
  });
});
