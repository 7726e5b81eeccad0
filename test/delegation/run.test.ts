import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gate, paths, read, sharedWorld, subagent } from '../support/delegation.ts';
import { call, httpError, say, shell, write } from '../support/scripted-model.ts';

const world = sharedWorld();

const RESULT_KEYS = (
  'ok exit_code upstream_exit_code reason cwd text diagnostics error duration_ms dsh_version ' +
  'run_id session_id state verdict final_text usage evidence'
).split(' ');

describe('run', () => {
  test('returns what changed, measured with no git, and the verdict of the checks', async () => {
    const cwd = world.project({ 'edit.txt': 'a\nb\n', 'old.txt': 'moved\nwhole\n', 'gone.txt': 'x\n' });
    world.model.on(
      'Rearrange',
      write('build/new.txt', 'one\ntwo\n'),
      shell(
        'echo c >> edit.txt; mv old.txt moved.txt; rm gone.txt; mkdir node_modules; touch node_modules/dep',
      ),
      say('Rearranged. 完成'),
    );

    const result = await world.json(
      ['run', 'Rearrange', 'it', '--check', 'test -f moved.txt', '--no-review'],
      { cwd },
    );

    expect(Object.keys(result)).toEqual(expect.arrayContaining(RESULT_KEYS));
    expect(result).toMatchObject({
      ok: true,
      exit_code: 0,
      upstream_exit_code: 0,
      reason: 'completed',
      state: 'completed',
      verdict: 'verified',
      cwd,
      text: 'Rearranged. 完成',
      backend: 'headless',
      usage: { inputTokens: 300, cacheReadTokens: 1200, outputTokens: 30 },
    });
    expect(result.dsh_version).toMatch(/^\d+\.\d+/);
    expect(result.evidence.changes).toMatchObject({
      created: [{ path: 'build/new.txt', lines: 2 }],
      modified: [{ path: 'edit.txt', lines_before: 2, lines_after: 3, added: 1, removed: 0 }],
      deleted: ['gone.txt'],
      renamed: [{ from: 'old.txt', path: 'moved.txt' }],
    });
    expect(await world.json(['workspaces'])).toContainEqual(
      expect.objectContaining({ path: cwd, session_count: 1 }),
    );
  });

  test('prints only the result on stdout, starting with the verdict', async () => {
    const { stdout, stderr, exitCode } = await world.cli([
      'run',
      '-C',
      world.project(),
      '--no-input',
      '--',
      '--json',
      'is text',
    ]);
    expect(stdout).toMatch(/^unverified: no check ran/);
    expect([stderr, exitCode]).toEqual(['', 0]);
    expect(world.model.requestsWith('--json is text')).toHaveLength(1);
  });

  test.each([
    ['UTF-8', (text) => Buffer.from(text)],
    [
      'UTF-8 with a byte-order mark and CRLF',
      (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
    ],
    ['UTF-16, as PowerShell writes it', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ])('takes a long task from stdin as %s', async (name, encode) => {
    const task = `${name}\n"quoted" $(not run) %PATH%\n${'中文任务'.repeat(30_000)}`;
    const result = await world.json(['run', '--stdin'], { cwd: world.project(), input: encode(task) });
    expect(result.ok).toBe(true);
    expect(world.model.requestsWith(task)).toHaveLength(1);
  });

  test('continues a session, with evidence of only the new run', async () => {
    const cwd = world.project();
    world.model.on('First part', write('first.txt', '1'));
    world.model.on('Second part', write('second.txt', '2'));
    const first = await world.json(['run', 'First part'], { cwd });

    const second = await world.json(['run', 'Second part', '--session', first.session_id]);

    expect(second.session_id).toBe(first.session_id);
    expect(paths(second.evidence.changes.created)).toEqual(['second.txt']);
    expect(world.model.requestsWith('Second part')[0].text).toContain('First part');
  });
});

describe('send', () => {
  test('tells unknown, running and finished runs apart, and a wait that runs out leaves the run alone', async () => {
    const cwd = world.project();
    const hold = gate(write('late.txt', 'late'));
    world.model.on('Take your time', hold.step);

    const sent = await world.json(['send', 'Take your time'], { cwd });
    await hold.reached;
    expect(sent).toMatchObject({
      ok: true,
      verdict: null,
      wait_command: expect.stringContaining(`wait ${sent.run_id}`),
    });
    expect(await world.json(['status', sent.run_id])).toMatchObject({ state: 'running' });
    expect(await world.json(['wait', sent.run_id, '--timeout', '0.1'])).toMatchObject({
      exit_code: 1,
      reason: 'timeout',
      state: 'running',
    });
    expect(await world.json(['wait', 'run-nothing'])).toMatchObject({
      exit_code: 2,
      error: expect.stringContaining('no run run-nothing'),
    });
    hold.open();

    const { stdout } = await world.exec('sh', ['-c', sent.wait_command]);
    expect(stdout).toContain('A late.txt');
    expect((await world.json(['runs', '--limit', '1']))[0]).toMatchObject({
      run_id: sent.run_id,
      state: 'completed',
    });
  });

  test('a repeated request id returns the first run, also when both arrive at once', async () => {
    const send = () => world.json(['run', 'Only once', '--request-id', 'once-1'], { cwd: world.project() });
    const results = [...(await Promise.all([send(), send()])), await send()];
    expect(new Set(results.map(({ run_id }) => run_id)).size).toBe(1);
    expect(world.model.requestsWith('Only once')).toHaveLength(1);
  });
});

describe('the end of a run', () => {
  test("waits for a subagent and the turn that it wakes, and counts the subagent's tokens", async () => {
    const cwd = world.project();
    world.model.on(
      'Split it up',
      subagent('Child work'),
      say('Started.'),
      write('after.txt', 'x'),
      say('All in.'),
    );
    world.model.on('Child work', shell('sleep 0.4; echo child > child.txt'), say('Child done.'));

    const result = await world.json(['run', 'Split it up', '--no-review'], { cwd });

    expect(paths(result.evidence.changes.created)).toEqual(['after.txt', 'child.txt']);
    expect(result).toMatchObject({ final_text: 'All in.', usage: { outputTokens: 60 } });
  });

  test('waits for a background job and the turn that it wakes', async () => {
    const cwd = world.project();
    world.model.on(
      'Build in the background',
      shell('sleep 0.5; echo built > out.txt', { run_in_background: true }),
      say('Started.'),
      say('Built.'),
    );
    const result = await world.json(['run', 'Build in the background'], { cwd });
    expect(result.final_text).toBe('Built.');
    expect(paths(result.evidence.changes.created)).toEqual(['out.txt']);
  });

  test.each([
    ['a server', 'tail -f /dev/null', []],
    ['any other endless job', 'sleep 7001', ['--job-wait', '300ms']],
  ])('is not held by %s, which is reported', async (name, command, flags) => {
    world.model.on(`Start ${name}`, shell(command, { run_in_background: true }), say('It is up.'));
    const result = await world.json(['run', `Start ${name}`, ...flags], { cwd: world.project() });
    expect(result).toMatchObject({ state: 'completed', jobs_left_running: [command] });
    const next = await world.json(['run', 'And now this', '--session', result.session_id]);
    expect(next.jobs_left_running).toBeUndefined();
  });

  test('waits for a goal through all its rounds', async () => {
    const cwd = world.project();
    const complete = ({ last }) => {
      const { id, revision } = JSON.parse(last).goal;
      return call('update_goal', { goal_id: id, revision, action: 'complete' });
    };
    let rounds = 0;
    world.model.on(
      'Reach the summit',
      () => (++rounds < 3 ? say('Climbing.') : write('summit.txt', 'here')),
      call('get_goal', {}),
      complete,
    );

    const result = await world.json(
      ['run', '/goal Reach the summit', '--check', 'test -f summit.txt', '--no-review'],
      { cwd },
    );

    expect(result).toMatchObject({ verdict: 'verified', goal: { phase: 'complete', rounds: 3 } });
    expect(read(cwd, 'summit.txt')).toBe('here');
  });

  test.each([
    [401, 'Authentication Fails', /AUTH.*Authentication Fails.*DEEPSEEK_API_KEY/],
    [402, 'Insufficient Balance', /Insufficient Balance.*Do not retry/],
  ])(
    'a model error %i ends it with the real cause, and with what was done',
    async (status, message, cause) => {
      world.model.on(
        `Fail with ${status}`,
        { ...write('partial.txt', 'x'), text: 'Nearly done!' },
        httpError(status, message),
      );
      const result = await world.json(['run', `Fail with ${status}`, '--check', 'true'], {
        cwd: world.project(),
      });
      expect(result).toMatchObject({
        ok: false,
        exit_code: 1,
        reason: 'failed',
        state: 'failed',
        verdict: 'unverified',
      });
      expect(result.error).toMatch(cause);
      expect(paths(result.evidence.changes.created)).toEqual(['partial.txt']);
    },
  );
});

describe('bad input', () => {
  const fresh = sharedWorld();

  test.each([
    [['run', '  '], /message is empty/],
    [['run'], /message is missing/],
    [['run', 'x', '--bogus'], /unknown option '--bogus'.*run --help/],
    [['run', 'x', '--timeout', 'soon'], /"soon" is not a duration/],
    [['run', 'x', '--repair', 'many'], /repair must be/],
    [['run', 'x', '--stdin'], /both as words and by --stdin/],
    [['run', 'x', '--cwd', 'absent'], /absent does not exist/],
    [['run', 'x', '--session', 'session-absent'], /no session session-absent/],
    [['run', 'x', '--check', 'true', '--no-check'], /both named and switched off/],
  ])('%j is refused with the usual keys, and creates nothing', async (args, message) => {
    const { stdout, exitCode } = await fresh.cli([...args, '--json'], { cwd: fresh.project() });
    const result = JSON.parse(stdout);
    expect(result).toMatchObject({
      ok: false,
      exit_code: 2,
      reason: 'invalid_input',
      error: expect.stringMatching(message),
    });
    expect(Object.keys(result)).toEqual(expect.arrayContaining(RESULT_KEYS));
    expect(exitCode).toBe(2);
    expect(await fresh.json(['runs'])).toEqual([]);
    expect(existsSync(join(fresh.foremanHome, 'windowless', 'sessions'))).toBe(false);
  });

  test('text that is not Unicode is refused, not garbled', async () => {
    const { stderr, exitCode } = await fresh.cli(['run', '-'], {
      input: Buffer.from([0xd6, 0xd0, 0xce, 0xc4]),
    });
    expect([stderr, exitCode]).toEqual([expect.stringContaining('not UTF-8'), 2]);
  });

  test('a missing Harness or key is named with its next step', async () => {
    await fresh.cli(['daemon', 'stop']);
    const run = async (env) => (await fresh.json(['run', 'x'], { cwd: fresh.project(), env })).error;
    expect(await run({ DSH_BIN: '' })).toMatch(/Harness was not found.*DSH_BIN/);
    expect(await run({ DSH_BIN: '/absent/dsh' })).toMatch(/DSH_BIN is \/absent\/dsh/);
    expect(await run({ DSH_BIN: '/usr/bin/false' })).toMatch(/stopped while starting \(exit 1\)/);
    expect(await run({ DEEPSEEK_API_KEY: '' })).toMatch(/no API key.*Set DEEPSEEK_API_KEY/);
    expect(await fresh.json(['runs'])).toEqual([]);
    expect(await fresh.json(['sessions'])).toEqual([]);
  });
});
