import * as fs from 'node:fs';
import { join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { root } from '../../scripts/shell.mjs';
import manifest from '../../package.json' with { type: 'json' };
import { createWorld } from '../support/world.ts';

export const VERSION = manifest.version;

/** Setup changes a home for good, so each test has a world of its own. */
export async function freshWorld(env) {
  const world = await createWorld(env);
  onTestFinished(() => world.close());
  return world;
}

export const readJson = (...path) => JSON.parse(fs.readFileSync(join(...path), 'utf8'));

/** Everything under a folder but our home, with each file's text. */
export function contentsOf(folder) {
  const entries = fs.readdirSync(folder, { recursive: true, withFileTypes: true });
  const pairs = entries.map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [relative(folder, path), entry.isFile() ? fs.readFileSync(path, 'utf8') : null];
  });
  return Object.fromEntries(pairs.filter(([path]) => !path.startsWith('.dsh-foreman')));
}

/** The built package as npm would unpack it, under another version number if one is given. Returns its folder. */
export function copyOfPackage(folder, version = VERSION) {
  for (const part of ['dist', 'plugins', 'cordis.patch.yml'])
    fs.cpSync(join(root, part), join(folder, part), { recursive: true });
  fs.writeFileSync(join(folder, 'package.json'), JSON.stringify({ ...manifest, version }));
  for (const name of fs.readdirSync(join(folder, 'dist'))) {
    const file = join(folder, 'dist', name);
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replaceAll(`\`${VERSION}\``, `\`${version}\``));
  }
  return folder;
}

export const cliOf = (world, folder) => (args, options) =>
  world.exec(process.execPath, [join(folder, 'dist', 'cli.js'), ...args], options);

/** Starts the user's Harness with whatever its profile holds. */
export function startHarness(world, env) {
  const child = world.exec(world.env.DSH_BIN, ['--profile', 'web', '--no-open', '--port', '0'], { env });
  const close = async () => {
    child.kill();
    await child;
  };
  world.onClose(close);
  return { pid: child.pid, close };
}
