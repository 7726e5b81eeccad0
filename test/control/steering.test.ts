import { describe, expect, test } from 'vitest';
import { gate, paths, sharedWorld } from '../support/delegation.ts';
import { eventually } from '../support/harness.ts';
import { connectMcp } from '../support/mcp.ts';
import { say, write } from '../support/scripted-model.ts';

const world = sharedWorld();
const created = (result) => paths(result.evidence.changes.created);

/** A run that has written `first.txt` and is held in its next model request. */
async function busyRun(task, flags = [], cwd = world.project()) {
  const hold = gate(say('First done.'));
  world.model.on(task, write('first.txt', '1'), hold.step);
  const sent = await world.json(['send', task, '--no-review', ...flags], { cwd });
  await hold.reached;
  const send = (message, ...more) =>
    world.json(['send', message, '--session', sent.session_id, '--no-review', ...more]);
  return { ...sent, release: hold.open, send };
}

test("a steer shares one result with the run that it joined, with both runs' changes and checks", async () => {
  const first = await busyRun('Begin A', ['--check', 'test -f first.txt']);
  world.model.on('Steer A', write('second.txt', '2'), say('Both done.'));

  const steer = await first.send('Steer A', '--mode', 'steer', '--check', 'test -f second.txt');
  first.release();
  const [own, shared] = [await world.json(['wait', steer.run_id]), await world.json(['wait', first.run_id])];

  expect(own).toMatchObject({
    run_id: steer.run_id,
    joined_run: first.run_id,
    verdict: 'verified',
    final_text: 'Both done.',
  });
  expect(created(own)).toEqual(['first.txt', 'second.txt']);
  expect(own.evidence.checks).toHaveLength(2);
  expect(own.evidence).toEqual(shared.evidence);
});

test('a steer that arrives during the checks stops them, and everything is measured again', async () => {
  world.model.on('Begin B', write('first.txt', '1'));
  world.model.on('Steer B', write('second.txt', '2'));
  const args = [
    'send',
    'Begin B',
    '--no-review',
    '--no-baseline',
    '--check',
    'touch by-check.txt; test -f second.txt || sleep 7020',
  ];
  const { run_id, session_id } = await world.json(args, { cwd: world.project() });
  await eventually(async () => (await world.json(['status', run_id])).state === 'checking');

  const result = await world.json(['run', 'Steer B', '--session', session_id, '--mode', 'steer']);

  expect(result).toMatchObject({ verdict: 'verified', joined_run: run_id });
  expect(created(result)).toEqual(['first.txt', 'second.txt']);
});

test("a followup, Harness's default, waits its turn and has only its own changes", async () => {
  const first = await busyRun('Begin C');
  world.model.on('Follow C', write('second.txt', '2'), say('Second done.'));

  const second = await first.send('Follow C');
  expect(second).toMatchObject({
    state: 'queued',
    mode: 'followup',
    mode_source: 'harness',
    other_active_runs: [first.run_id],
  });
  first.release();

  expect(await world.json(['wait', '--session', first.session_id])).toMatchObject({
    run_id: second.run_id,
    final_text: 'Second done.',
  });
  expect(created(await world.json(['wait', second.run_id]))).toEqual(['second.txt']);
  expect(await world.json(['wait', first.run_id])).toMatchObject({ final_text: 'First done.' });
  expect(created(await world.json(['wait', first.run_id]))).toEqual(['first.txt']);
});

test('a queued message can be edited, removed or steered, until it is in the conversation', async () => {
  const first = await busyRun('Begin D');
  const [edited, removed, cancelled, steered] = [
    await first.send('Draft D'),
    await first.send('Remove D'),
    await first.send('Cancel D'),
    await first.send('Hurry D'),
  ];
  const waitingOnSteered = world.json(['wait', steered.run_id]);

  await world.json(['queued', edited.run_id, 'edit', 'Final', 'D']);
  expect(await world.json(['queued', removed.run_id, 'remove'])).toMatchObject({
    state: 'cancelled',
    action: 'remove',
  });
  expect(await world.json(['cancel', cancelled.run_id])).toMatchObject({ removed_from_queue: true });
  expect(await world.json(['queued', steered.run_id, 'steer'])).toMatchObject({ joined_run: first.run_id });
  expect((await world.json(['queued', first.run_id, 'remove'])).error).toContain('no longer queued');
  first.release();
  await world.json(['wait', edited.run_id]);

  const { messages } = await world.json(['read', first.session_id]);
  expect(messages.filter(({ role }) => role === 'user').map(({ text }) => text)).toEqual([
    'Begin D',
    'Hurry D',
    'Final D',
  ]);
  expect(await waitingOnSteered).toMatchObject({ state: 'completed', joined_run: first.run_id });
});

test('runs that overlap in one folder name each other', async () => {
  const cwd = world.project();
  const first = await busyRun('Begin E', [], cwd);
  world.model.on('Beside E', write('other.txt', 'x'));
  const other = await world.json(['run', 'Beside E', '--no-review'], { cwd });
  first.release();
  const { evidence } = await world.json(['wait', first.run_id]);

  expect(other.evidence.same_folder_runs).toMatchObject([{ run_id: first.run_id }]);
  expect(evidence.same_folder_runs).toMatchObject([{ run_id: other.run_id }]);
  expect(paths(evidence.changes.created)).toEqual(['first.txt']);
  expect(paths(evidence.person_changes.created)).toEqual(['other.txt']);
});

describe('waiting', () => {
  test('on several runs returns as soon as one ends', async () => {
    const [slow, quick] = [await busyRun('Begin F'), await busyRun('Begin G')];
    const { tool } = await connectMcp(world);
    const waits = Promise.all([
      world.json(['wait', slow.run_id, quick.run_id]),
      tool('dsh_wait', { run_ids: [slow.run_id, quick.run_id] }),
    ]);
    quick.release();
    const [json, { text }] = await waits;
    slow.release();

    expect(json).toMatchObject({ ended: [{ run_id: quick.run_id }], still_running: [slow.run_id] });
    expect(text).toMatch(new RegExp(`^unverified.*${quick.run_id}.*still running:\\s+${slow.run_id}`, 's'));
  });

  test('follow reports every so often, and its cursor loses nothing that is said in between', async () => {
    const run = await busyRun('Begin H');
    const report = await world.json(['follow', run.session_id, '--every', '200ms']);
    expect(report).toMatchObject({
      busy: true,
      cursor: 2,
      follow_command: expect.stringContaining('--cursor 2'),
    });
    run.release();
    await world.json(['wait', run.run_id]);

    const next = await world.json(['follow', run.session_id, '--cursor', '2']);
    expect(next).toMatchObject({ busy: false, cursor: 3, messages: [{ text: 'First done.' }] });
    expect(await world.json(['wait', '--session', run.session_id])).toMatchObject({
      run_id: run.run_id,
      state: 'completed',
    });
  });
});
