import { expect, test } from 'vitest';
import { gate, sharedWorld } from '../support/delegation.ts';
import { httpError, say } from '../support/scripted-model.ts';

const world = sharedWorld();

test('a resume whose daemon is killed goes on waiting, and resumes only once', async () => {
  const hold = gate(say('Resumed.'));
  world.model.on('Fail first', httpError(400, 'Scripted'));
  world.model.on('Harness was restarted', hold.step);
  const { run_id } = await world.json(['run', 'Fail first'], { cwd: world.project() });
  const resuming = world.json(['resume', run_id]);
  await hold.reached;
  process.kill((await world.json(['daemon', 'status'])).pid, 'SIGKILL');
  hold.open();

  expect(await resuming).toMatchObject({ state: 'completed', text: 'Resumed.' });
  expect(world.model.requestsWith('Harness was restarted')).toHaveLength(1);
});
