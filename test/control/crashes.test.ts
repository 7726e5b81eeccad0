import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  ask,
  gate,
  isRunning,
  paths,
  read,
  reviewed,
  sharedWorld,
  sleepers,
  subagent,
} from '../support/delegation.ts';
import { eventually, openHarness } from '../support/harness.ts';
import { say, shell, stall, write } from '../support/scripted-model.ts';

async function kill(pid) {
  process.kill(pid, 'SIGKILL');
  await eventually(() => !isRunning(pid));
}

const untilFile = (cwd, name) => eventually(() => existsSync(join(cwd, name)));
const timesSent = async (world, { session_id }, task) =>
  (await world.json(['read', session_id, '--last', '100'])).messages.filter(
    ({ role, text }) => role === 'user' && text.startsWith(task),
  ).length;

describe.each(['client', 'daemon', 'host'])('when the %s is killed', (victim) => {
  const world = sharedWorld();

  /** Starts a run that stops at `stage`, kills the victim there, lets it go on, and returns the result. */
  async function crashAt(stage) {
    const task = `Survive at ${stage}`;
    const cwd = world.project({ '.gitignore': '*.signal\n' });
    const pause = (name) =>
      stage === name ? 'touch here.signal; until test -f go.signal; do sleep 0.05; done' : 'true';
    const held = (name, reply) => async () => {
      if (stage !== name) return reply;
      writeFileSync(join(cwd, 'here.signal'), '');
      await untilFile(cwd, 'go.signal');
      return reply;
    };
    const finish = write('done.txt', 'done\n');
    world.model.on(task, shell('echo once >> count.txt'), shell(pause('tool')), held('model', finish));
    world.model.on('Harness was restarted', finish);
    world.model.on('independent reviewer', held('review', reviewed([{ status: 'met', change: 'done.txt' }])));
    const check = `if test -f done.txt; then date > by-check.txt; ${pause('check')}; else ${pause('baseline')}; false; fi`;
    const client = world.cli(['run', task, '--check', check, '--json'], { cwd });

    await untilFile(cwd, 'here.signal');
    const { pid, hosts } = await world.json(['daemon', 'status']);
    await kill({ client: client.pid, daemon: pid, host: hosts[0].pid }[victim]);
    writeFileSync(join(cwd, 'go.signal'), '');
    const result =
      victim === 'client' ? await world.json(['wait'], { cwd }) : JSON.parse((await client).stdout);
    return { result, cwd, task };
  }

  test.each(['baseline', 'tool', 'model', 'check', 'review'])(
    'at the %s stage, the run is neither lost nor doubled',
    async (stage) => {
      const { result, cwd, task } = await crashAt(stage);
      expect(result).toMatchObject({ error: null, state: 'completed', verdict: 'verified' });
      expect(paths(result.evidence.changes.created)).toEqual(['count.txt', 'done.txt']);
      expect(read(cwd, 'count.txt')).toBe('once\n');
      expect(await timesSent(world, result, task)).toBe(1);
      expect((await world.json(['daemon', 'status'])).hosts).toHaveLength(1);
    },
  );
});

describe('a new daemon', () => {
  const world = sharedWorld();
  const killDaemon = async () => kill((await world.json(['daemon', 'status'])).pid);

  test('finds the result and tokens of work that ended while there was none, and then runs the queue', async () => {
    const cwd = world.project();
    const hold = gate(subagent('Lonely child'));
    world.model.on('Work alone', hold.step, say('Started.'), write('end.txt', 'x'), say('Finished alone.'));
    world.model.on('Lonely child', shell('sleep 0.3; touch child.txt'));
    world.model.on('Next in line', write('next.txt', 'x'));
    const { run_id, session_id } = await world.json(['send', 'Work alone', '--no-review'], { cwd });
    const queued = await world.json(['send', 'Next in line', '--session', session_id, '--no-review']);
    await hold.reached;
    await killDaemon();
    hold.open();
    await untilFile(cwd, 'end.txt');

    const result = await world.json(['wait', run_id]);

    expect(result).toMatchObject({ final_text: 'Finished alone.', usage: { outputTokens: 60 } });
    expect(paths(result.evidence.changes.created)).toEqual(['child.txt', 'end.txt']);
    expect(paths((await world.json(['wait', queued.run_id])).evidence.changes.created)).toEqual(['next.txt']);
  });

  test('is no descendant of the client that started it, whose whole tree may be killed', async () => {
    await world.json(['daemon', 'stop']);
    const hold = gate(say('Survived.'));
    world.model.on('Outlive the tree', hold.step);
    const cwd = world.project();
    const client = world.cli(['run', 'Outlive the tree'], { cwd });
    await hold.reached;
    const { stdout: children } = await world.exec('pgrep', ['-P', String(client.pid)]);
    await kill(client.pid);
    hold.open();

    expect(children).toBe('');
    expect(await world.json(['wait'], { cwd })).toMatchObject({ text: 'Survived.' });
  });

  test('can answer a question that was open, in part', async () => {
    world.model.on(
      'Ask and crash',
      ask({ id: 'a', question: 'A?' }, { id: 'b', question: 'B?' }),
      ({ last }) => say(last),
    );
    const { run_id } = await world.json(['run', 'Ask and crash'], { cwd: world.project() });
    await world.json(['answer', run_id, '{"id":"a","text":"first"}']);
    await killDaemon();
    expect((await world.json(['answer', run_id, '{"id":"b","text":"second"}', '--wait'])).final_text).toMatch(
      /first.*second/,
    );
  });

  test('is started by "daemon stop" to end a host that was left behind', async () => {
    const { hosts } = await world.json(['daemon', 'status']);
    await killDaemon();
    await world.json(['daemon', 'stop']);
    expect(isRunning(hosts[0].pid)).toBe(false);
  });

  test('resumes a run that "daemon stop" interrupted', async () => {
    const hold = gate(say('Never.'));
    world.model.on('Stopped midway', write('half.txt', 'x'), hold.step);
    world.model.on('Harness was restarted', write('whole.txt', 'x'));
    const waiting = world.json(['run', 'Stopped midway', '--no-review'], { cwd: world.project() });
    await hold.reached;
    await world.json(['daemon', 'stop']);
    const { state, run_id } = await waiting;

    expect(state).toBe('interrupted');
    expect(paths((await world.json(['resume', run_id])).evidence.changes.created)).toEqual([
      'half.txt',
      'whole.txt',
    ]);
  });
});

describe('a windowless host that keeps dying', () => {
  const world = sharedWorld();

  test('is given the session anew if it died before storing it, as read-only as before', async () => {
    const cwd = world.project();
    const hold = gate(say('Never.'));
    world.model.on('Unstored', hold.step);
    const waiting = world.json(['run', 'Unstored', '--read-only'], { cwd });
    await hold.reached;
    world.model.on('Unstored', write('forbidden.txt', 'x'), say('Looked.'));
    const [{ pid }] = (await world.json(['daemon', 'status'])).hosts;
    rmSync(join(world.foremanHome, 'windowless', 'sessions'), { recursive: true });
    await kill(pid);

    expect(await waiting).toMatchObject({ state: 'completed', text: 'Looked.' });
    expect(existsSync(join(cwd, 'forbidden.txt'))).toBe(false);
  });

  test('is restarted twice, and then the run is interrupted and leaves no process', async () => {
    world.model.on('Doomed', write('begun.txt', 'x'), shell('sleep 7040'));
    world.model.on('Harness was restarted', shell('sleep 7040'));
    const waiting = world.json(['run', 'Doomed'], { cwd: world.project() });
    for (let deaths = 0; deaths < 3; deaths += 1) {
      await eventually(() => world.model.requestsWith('Doomed').length === deaths + 2 && sleepers(7040) > 0);
      await kill((await world.json(['daemon', 'status'])).hosts[0].pid);
    }
    const result = await waiting;
    expect(result).toMatchObject({
      state: 'interrupted',
      exit_code: 1,
      error: expect.stringContaining('resume'),
    });
    expect(paths(result.evidence.changes.created)).toEqual(['begun.txt']);
    expect(sleepers(7040)).toBe(0);
  });
});

describe("the user's Harness", () => {
  const world = sharedWorld();

  test.each(['SIGTERM', 'SIGKILL'])(
    'closed by %s interrupts the run at once, and resume continues it',
    async (signal) => {
      const cwd = world.project();
      world.model.on(`Close by ${signal}`, write('half.txt', 'x'), stall);
      world.model.on('Harness was restarted', write('whole.txt', 'x'));
      const harness = await openHarness(world);
      const waiting = world.json(
        ['run', `Close by ${signal}`, '--check', 'test -f whole.txt', '--no-review'],
        { cwd },
      );
      await eventually(() => world.model.requestsWith(`Close by ${signal}`).length === 2);
      await harness.close(signal);

      const interrupted = await waiting;
      expect(interrupted).toMatchObject({ state: 'interrupted', reason: 'interrupted' });
      expect(paths(interrupted.evidence.changes.created)).toEqual(['half.txt']);
      expect((await world.json(['resume', interrupted.run_id])).error).toContain('not open');

      writeFileSync(join(cwd, 'meanwhile.txt'), 'by a person');
      const reopened = await openHarness(world);
      const resumed = await world.json(['resume', interrupted.run_id]);
      await reopened.close();
      expect(resumed).toMatchObject({ run_id: interrupted.run_id, verdict: 'verified' });
      expect(paths(resumed.evidence.changes.created)).toEqual(['half.txt', 'whole.txt']);
    },
  );
});
