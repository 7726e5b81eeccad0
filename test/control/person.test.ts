// Sessions that a person began in their own Harness, which has agent teams on and is set to steer when busy.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ask, gate, paths, sharedWorld } from '../support/delegation.ts';
import { eventually } from '../support/harness.ts';
import { personInHarness } from '../support/person.ts';
import { writeFiles } from '../support/scratch.ts';
import { call, say, shell, write } from '../support/scripted-model.ts';

const world = sharedWorld();
const created = (result) => paths(result.evidence.changes.created);
let person;

beforeAll(async () => {
  const teamRows = [
    { id: 'agent-team', name: '@deepseek-ai/dsh-experimental-agent-team' },
    {
      id: 'tool-agent-team',
      name: '@deepseek-ai/dsh-experimental-tool-agent-team',
      config: { freshProvider: 'spawn', forkProvider: 'fork' },
    },
  ];
  person = await personInHarness(world, [
    { id: 'ui-conversation', config: { busyEnter: 'steer' } },
    { insert: teamRows },
  ]);
});

/** A session in which the person's turn has written `before.txt`, and will write `after.txt` once released. */
async function busySession(text) {
  const hold = gate(write('after.txt', '2'));
  world.model.on(text, write('before.txt', '1'), hold.step);
  const session = await person.newSession(world.project());
  await person.type(session, text);
  await hold.reached;
  return { session, release: hold.open };
}

const send = (message, session, ...flags) =>
  world.json(['send', message, '--session', session, '--no-review', ...flags]);
const untilRunning = (id) => eventually(async () => (await world.json(['status', id])).state === 'running');

test("with Harness set to steer, a send joins the person's turn at once, with no baseline", async () => {
  const { session, release } = await busySession('Own task A');
  world.model.on('Steer A', write('steered.txt', '3'));

  const sent = await send('Steer A', session, '--check', 'test -f steered.txt');
  await untilRunning(sent.run_id);
  release();
  const result = await world.json(['wait', sent.run_id]);

  expect(result).toMatchObject({ mode: 'steer', mode_source: 'harness', verdict: 'verified' });
  expect(created(result)).toEqual(['after.txt', 'steered.txt']);
  expect(result.evidence.checks[0].baseline).toBeUndefined();
});

test("a followup waits for the person's turn, whose changes are not its own", async () => {
  const { session, release } = await busySession('Own task B');
  world.model.on('Follow B', write('followed.txt', '3'));

  const sent = await send('Follow B', session, '--mode', 'followup');
  release();

  expect(created(await world.json(['wait', sent.run_id]))).toEqual(['followed.txt']);
});

test("cancelling the first of two queued runs leaves the other, and the person's turn, alone", async () => {
  const { session, release } = await busySession('Own task G');
  const first = await send('First G', session, '--mode', 'followup');
  const second = await send('Second G', session, '--mode', 'followup');

  expect(await world.json(['cancel', first.run_id])).toMatchObject({ removed_from_queue: true });
  release();

  expect(await world.json(['wait', second.run_id])).toMatchObject({ state: 'completed' });
  expect(existsSync(join(second.cwd, 'after.txt'))).toBe(true);
});

test("a turn that the person begins during the baseline is not the run's work either", async () => {
  const cwd = world.project();
  const session = await person.newSession(cwd);
  const hold = gate(write('own.txt', '1'));
  world.model.on('Own task C', hold.step);
  world.model.on('Follow C', write('followed.txt', '2'));
  const check = 'touch started; until test -f go; do sleep 0.02; done';
  const sent = await send('Follow C', session, '--mode', 'followup', '--check', check);
  await eventually(() => existsSync(join(cwd, 'started')));

  await person.type(session, 'Own task C');
  await hold.reached;
  writeFiles(cwd, { go: '' });
  const meanwhile = await world.json(['wait', sent.run_id, '--timeout', '500ms']);
  hold.open();

  expect(meanwhile.state).toBe('queued');
  expect(created(await world.json(['wait', sent.run_id]))).toEqual(['followed.txt']);
});

test('a steer into a turn that is already asking returns the question, which can be answered', async () => {
  const session = await person.newSession(world.project());
  world.model.on(
    'Own task D',
    ask({ id: 'db', question: 'Which?', options: [{ label: 'A' }, { label: 'B' }] }),
  );
  await person.type(session, 'Own task D');
  await eventually(async () => (await world.json(['read', session])).messages.at(-1)?.tools);

  const { run_id } = await send('Steer D', session);

  expect(await world.json(['wait', run_id, '--timeout', '20s'])).toMatchObject({ needs_input: 'answer' });
  await world.json(['answer', run_id, 'B']);
  expect(await world.json(['wait', run_id])).toMatchObject({ state: 'completed' });
});

test("the person's turn can be waited for and cancelled", async () => {
  const { session } = await busySession('Own task E');
  const wait = () => world.json(['wait', '--session', session, '--timeout', '100ms']);

  expect(await wait()).toMatchObject({ busy: true, exit_code: 1 });
  expect(await world.json(['cancel', '--session', session])).toMatchObject({ still_busy: false });
  expect(await wait()).toMatchObject({ busy: false, exit_code: 0 });
});

test('an archived session is not listed and takes no message, but can be read', async () => {
  const cwd = world.project();
  const { session_id } = await world.json(['run', 'Say hello'], { cwd });

  await person.archive(session_id);

  expect(await world.json(['sessions', '--cwd', cwd])).toEqual([]);
  expect((await send('More', session_id)).error).toMatch(/is archived\. Restore it/);
  expect(await world.json(['read', session_id])).toMatchObject({ archived: true });
});

test("a team's run ends when its teammates have, with their changes", async () => {
  const teammate = { name: 'ann', description: 'A part', prompt: 'Part of F' };
  world.model.on('Team task F', call('spawn_teammate', teammate), say('Handed out.'));
  world.model.on('Part of F', shell('sleep 0.3; echo done > part.txt'));

  const result = await world.json(['run', 'Team task F', '--team', '--no-review'], { cwd: world.project() });

  expect(created(result)).toEqual(['part.txt']);
});
