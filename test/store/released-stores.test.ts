import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../../scripts/shell.mjs';
import { eventually } from '../support/harness.ts';
import { cliPath, createWorld } from '../support/world.ts';

const STORES = join(root, 'test', 'fixtures', 'stores');

async function worldWithStore(name) {
  const world = await createWorld();
  onTestFinished(world.close);
  cpSync(join(STORES, name, 'home'), world.foremanHome, { recursive: true });
  return world;
}

test.each(readdirSync(STORES))('a store written by %s gives the answers that it gave then', async (name) => {
  const world = await worldWithStore(name);
  const { recordedAt, answers } = JSON.parse(readFileSync(join(STORES, name, 'answers.json'), 'utf8'));
  // On today's clock the daemon would expire all of it.
  const clock = `data:text/javascript,const now = Date.now; Date.now = () => now() - ${Date.now() - recordedAt}`;
  void world.exec(process.execPath, ['--import', clock, cliPath, 'daemon', 'run']);
  await eventually(async () => (await world.json(['daemon', 'status'])).running);

  for (const { args, output } of answers)
    expect(await world.json(args), args.join(' ')).toMatchObject(output);
});

test('a store written by a newer version is refused by name, and left as it is', async () => {
  const world = await worldWithStore(readdirSync(STORES)[0]);
  const db = new DatabaseSync(join(world.foremanHome, 'runs.db'));
  onTestFinished(() => db.close());
  db.exec('PRAGMA user_version = 999');

  expect((await world.json(['runs'])).error).toMatch(/runs\.db was written by a newer dsh-foreman/);
  expect(db.prepare('PRAGMA user_version').get().user_version).toBe(999);
});
