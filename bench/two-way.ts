import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { root } from '../scripts/shell.mjs';
import { say } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';
import { sideBySide } from './support/big-project.ts';

const TURNS = 40;
const HOOK_CALLS = 31;
// The model holds its reply this long, so that the waiter has started before the turn ends.
const TURN_MS = 500;

const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

async function wakeDelays(world) {
  const cwd = world.project();
  const { session_id } = await world.json(['run', 'warm up'], { cwd });
  world.model.on('take a turn', () => sleep(TURN_MS, say('done')));
  const delays = [];
  for (let turn = 0; turn < TURNS; turn++) {
    const waiter = world.json(['wait-turn', '--session', session_id, '--since', new Date().toISOString()]);
    const delay = waiter.then(({ ts }) => Date.now() - Date.parse(ts));
    await world.json(['run', '--session', session_id, 'take a turn'], { cwd });
    delays.push(await delay);
  }
  return delays;
}

async function hookTimes(world) {
  const input = JSON.stringify({
    session_id: 'bench',
    cwd: world.scratch,
    last_assistant_message: 'word '.repeat(400),
  });
  const node =
    (...args) =>
    () =>
      world.exec(process.execPath, args, { input });
  return sideBySide(HOOK_CALLS, node(join(root, 'dist', 'dsh-turn-hook.js'), 'claude'), node('-e', '0'));
}

export async function measure() {
  const world = await createWorld();
  try {
    const [hook, bare] = await hookTimes(world);
    const delays = await wakeDelays(world);
    return [
      {
        name: 'turn end to wait-turn exiting, 95th percentile',
        value: percentile(delays, 0.95),
        unit: 'ms',
        target: { atMost: 50 },
        detail: `median ${percentile(delays, 0.5)} ms over ${TURNS} turns of the real Harness`,
      },
      {
        name: 'Stop hook, against node -e 0',
        value: hook / bare,
        unit: 'x',
        target: { atMost: 2 },
        detail: `${hook.toFixed(0)} ms against ${bare.toFixed(0)} ms, medians of ${HOOK_CALLS}`,
      },
    ];
  } finally {
    await world.close();
  }
}
