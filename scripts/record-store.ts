// `node scripts/record-store.ts NAME`, after a build: keeps a small store, and what this version answers from it,
// as a fixture that every later version must open. Record one whenever a release changes a stored format.
import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { reviewed } from '../test/support/delegation.ts';
import { httpError, say, shell, write } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';
import { fail, root } from './shell.mjs';

const withoutAges = (key, value) => (key === 'idleMs' ? undefined : value);

const name = process.argv[2] ?? fail('Name the fixture: node scripts/record-store.ts 0.1.0');
const world = await createWorld();
try {
  world.model.on('Edit', shell('echo 二 >> kept.txt; rm old.test.js; mv a.txt b.txt'), say('Edited.'));
  world.model.on('Add', write('added.txt', 'new\n'));
  world.model.on('Fail', httpError(402, 'Insufficient Balance'));
  world.model.on(
    'independent reviewer',
    reviewed([{ status: 'met', path: 'kept.txt', line: 2, quote: '二' }]),
  );
  const files = {
    'kept.txt': '一\n',
    'a.txt': 'moved\n',
    'old.test.js': "test('old', () => expect(1).toBe(1));\n",
  };
  const run = async (...args) => (await world.json(args, { cwd: world.project(files) })).run_id;
  const batch = join(world.project({ 'batch.yaml': 'tasks: [{ id: one, message: Add }]' }), 'batch.yaml');
  const edited = await run('run', 'Edit', '--check', 'true', '--require', 'It has a second line');
  const runs = [
    edited,
    await run('run', 'Add', '--check', 'false', '--repair', '1', '--no-review'),
    await run('run', 'Fail'),
    await run('batch', batch, '--check', 'true', '--no-review'),
  ];
  const { id: done } = await world.json(['task', 'publish', '第一']);
  await world.json(['task', 'publish', 'Still pending']);
  await world.json(['task', 'claim']);
  await world.json(['task', 'status', 'progress', '--job', done, '--percent', '50']);
  await world.json(['task', 'complete', done, 'Its result']);
  await world.json(['token', 'create', 'sample']);

  const questions = [
    ['runs'],
    ...runs.map((id) => ['status', id]),
    ['diff', edited],
    ['task', 'list'],
    ['task', 'show', done],
    ['task', 'reports', done],
    ['token', 'list'],
  ];
  const answers = [];
  for (const args of questions) answers.push({ args, output: await world.json(args) });
  await world.cli(['daemon', 'stop']);

  const fixture = join(root, 'test', 'fixtures', 'stores', name);
  mkdirSync(fixture, { recursive: true });
  for (const file of readdirSync(world.foremanHome, { recursive: true })) {
    if (/\.db(-wal)?$/.test(file)) cpSync(join(world.foremanHome, file), join(fixture, 'home', file));
  }
  writeFileSync(
    join(fixture, 'answers.json'),
    `${JSON.stringify({ recordedAt: Date.now(), answers }, withoutAges, 2)}\n`,
  );
} finally {
  await world.close();
}
