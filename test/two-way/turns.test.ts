import { appendFileSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { root } from '../../scripts/shell.mjs';
import { appendTo, readAfter, ROTATE_AT_BYTES } from '../../src/callbacks/turns/journal.ts';
import { eventually } from '../support/harness.ts';
import { writeFiles } from '../support/scratch.ts';
import { call, httpError, say } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';

const world = await createWorld();
afterAll(() => world.close());

const eventFile = (agent) => join(world.home, '.local', 'state', `${agent}-events`, 'turns.jsonl');
const linesOf = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const cli = async (...args) => linesOf((await world.cli(args)).stdout);
const hook = (payload, { agent = 'claude', env } = {}) =>
  world.exec(process.execPath, [join(root, 'dist', 'dsh-turn-hook.js'), agent], {
    input: typeof payload === 'string' ? payload : JSON.stringify(payload),
    env,
  });

describe("Harness's turns", () => {
  test("a delegated turn is an event in the predecessor's format, and a subagent's is not", async () => {
    const cwd = world.project();
    const reply = '好'.repeat(500);
    world.model.on('child task', say('child done'));
    world.model.on(
      'with a subagent',
      call('subagent', { description: 'child', prompt: 'child task' }),
      say(reply),
      say(reply),
    );
    const { session_id } = await world.json(['run', '--title', 'Named', 'with a subagent'], { cwd });

    const events = linesOf(readFileSync(eventFile('dsh'), 'utf8'));
    expect(events[0]).toEqual({
      ts: expect.stringMatching(/\.\d{3}Z$/),
      event: 'turn-stopping',
      session_id,
      cwd,
      turn: 1,
      agent_preset: 'standard',
    });
    expect(new Set(events.map((event) => event.session_id))).toEqual(new Set([session_id]));
    if (process.platform !== 'win32') expect(statSync(eventFile('dsh')).mode & 0o777).toBe(0o600);

    const [turn] = await cli('turns', '--since', '10m', '--session', session_id.slice(-8));
    expect(turn).toEqual({
      ts: events[0].ts,
      session_id,
      cwd,
      title: 'Named',
      turn: 1,
      reason: 'completed',
      reply: `${'好'.repeat(400)}…`,
    });
    expect(await cli('wait-turn', '--since', '10m', '--cwd', cwd, '--full')).toMatchObject([
      { turn: 1, reply },
    ]);
  });

  test('a turn that fails is an event too', async () => {
    world.model.on('no balance', httpError(402, 'Insufficient Balance'));
    const { session_id } = await world.json(['run', 'no balance'], { cwd: world.project() });
    expect(await cli('turns', '--session', session_id)).toMatchObject([{ reason: 'error' }]);
  });

  test('a turn in a profile with no window and no daemon is recorded once, though the plugin is named twice', async () => {
    const plugin = pathToFileURL(join(root, 'dist', 'plugin.js')).href;
    const config = { file: join(world.scratch, 'own-events.jsonl') };
    const rows = [
      {
        insert: [
          { id: 'first', name: plugin, config },
          { id: 'second', name: `${plugin}?again`, config },
        ],
      },
    ];
    const cwd = world.project({ 'overlay.yml': JSON.stringify(rows) });
    world.model.on('typed by hand', say('noted'));
    await world.exec(
      world.env.DSH_BIN,
      ['--profile', 'headless', '--patch', join(cwd, 'overlay.yml'), 'typed by hand'],
      { cwd },
    );
    expect(await cli('turns', '--cwd', cwd)).toMatchObject([{ reply: 'noted' }]);
    expect(linesOf(readFileSync(config.file, 'utf8'))).toMatchObject([{ cwd }]);
  });
});

describe('the Stop hook', () => {
  test('writes the start of a long message, and keeps all of it for --full', async () => {
    const message = '🙂'.repeat(8001);
    await hook({ session_id: 'long', cwd: '/a', transcript_path: '/t', last_assistant_message: message });
    const wait = ['wait-turn', '--claude', '--session', 'long', '--since', '1m'];
    expect(await cli(...wait)).toEqual([
      {
        ts: expect.stringMatching(/:\d\dZ$/),
        event: 'stop',
        session_id: 'long',
        cwd: '/a',
        transcript_path: '/t',
        last_assistant_message: '🙂'.repeat(8000),
        truncated: true,
      },
    ]);
    expect((await cli(...wait, '--full'))[0].reply).toBe(message);
  });

  test('stays silent and exits 0 on bad input and on a file that cannot be written', async () => {
    const blocked = join(writeFiles(world.project(), { file: '' }), 'file', 'turns.jsonl');
    for (const result of [
      await hook('{'),
      await hook('null'),
      await hook({}, { env: { CLAUDE_TURN_EVENTS_FILE: blocked } }),
    ]) {
      expect(result).toMatchObject({ exitCode: 0, stdout: '', stderr: '' });
    }
  });
});

describe('wait-turn', () => {
  test('sees only later turns, in exactly the real folder, past a torn line', async () => {
    const cwd = world.project({ 'below/file': '' });
    symlinkSync(cwd, join(world.scratch, 'link'), 'junction');
    const turn = (session_id, folder) => hook({ session_id, cwd: folder }, { agent: 'codex' });
    await turn('earlier', cwd);
    let result;
    void world.cli(['wait-turn', '--codex', '--cwd', 'link']).then((ended) => (result = ended));
    await eventually(async () => {
      appendFileSync(eventFile('codex'), '{"ts":\n');
      await turn('below', join(cwd, 'below'));
      await turn('wanted', cwd);
      return result;
    });
    expect([result.exitCode, JSON.parse(result.stdout).session_id]).toEqual([0, 'wanted']);
  });

  test('on timeout it exits 2 with JSON on stderr', async () => {
    expect(await world.cli(['wait-turn', '--session', 'none', '--timeout', '0.05'])).toMatchObject({
      exitCode: 2,
      stdout: '',
      stderr: '{"timeout":true,"session":"none","cwd":null}',
    });
  });

  test('with a cursor, a loop gets each turn once, even those that end between calls', async () => {
    const next = async () =>
      (await cli('wait-turn', '--claude', '--session', 'loop', '--cursor', 'place', '--timeout', '50ms'))[0]
        ?.session_id;
    await hook({ session_id: 'loop-0' });
    expect(await next()).toBeUndefined();
    await hook({ session_id: 'loop-1' });
    await hook({ session_id: 'loop-2' });
    expect([await next(), await next(), await next()]).toEqual(['loop-1', 'loop-2', undefined]);
  });
});

test('turns goes on from its last call, separately for each filter', async () => {
  const ids = async (session) =>
    (await cli('turns', '--claude', '--session', session)).map((turn) => turn.session_id);
  await hook({ session_id: 'pear-1' });
  await hook({ session_id: 'plum-1' });
  expect(await ids('pear')).toEqual(['pear-1']);
  await hook({ session_id: 'pear-2' });
  expect([await ids('pear'), await ids('pear'), await ids('plum')]).toEqual([['pear-2'], [], ['plum-1']]);
});

test.each([
  [['turns', '--since', 'soon'], '"soon" is neither a duration'],
  [['wait-turn', '--claude', '--codex'], 'Use one of them'],
])('%j exits 1 and says why', async (args, message) => {
  expect(await world.cli(args)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
});

test('a reader that keeps its place gets every line once, however its reads fall across rotations', async () => {
  const padding = 'x'.repeat(ROTATE_AT_BYTES / 3);
  await fc.assert(
    fc.property(fc.array(fc.integer({ min: 0, max: 3 }), { minLength: 5, maxLength: 6 }), (bursts) => {
      const file = join(world.project(), 'journal');
      const seen = [];
      let written = 0;
      let position;
      for (const burst of bursts) {
        for (let count = 0; count < burst; count++) appendTo(file, { n: written++, padding });
        for (const { line, next } of readAfter(file, position)) {
          seen.push(JSON.parse(line).n);
          position = next;
        }
      }
      expect(seen).toEqual([...Array(written).keys()]);
      expect(readAfter(file).length).toBeLessThanOrEqual(6);
    }),
    { seed: 6, numRuns: 4 },
  );
});
