import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { root } from '../../scripts/shell.mjs';
import { sharedWorld } from '../support/delegation.ts';
import { write } from '../support/scripted-model.ts';

const world = sharedWorld();

test('the packed package, installed outside the checkout with nothing else, runs the main job', async () => {
  // Packing the checkout itself would rebuild dist under the other tests.
  const [source, prefix] = [world.project(), world.project()];
  for (const part of manifest.files) cpSync(join(root, part), join(source, part), { recursive: true });
  writeFileSync(join(source, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const tarball = join(source, (await world.exec('npm', ['pack', '--silent'], { cwd: source })).stdout);
  await world.exec('npm', ['install', '--global', '--offline', '--prefix', prefix, tarball], {
    reject: true,
  });
  world.model.on('From the package', write('made.txt', 'x'));

  const args = ['run', 'From the package', '--check', 'test -f made.txt', '--no-review'];
  const { stdout, stderr } = await world.exec(join(prefix, 'bin', 'dsh-foreman'), args, {
    cwd: world.project(),
  });

  expect([stdout, stderr]).toEqual([expect.stringMatching(/^verified.*A made\.txt/s), '']);
});
