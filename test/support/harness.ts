import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/shell.mjs';

/**
 * Starts the user's own Harness, `dsh web`, with our plugin and any further patch rows.
 * Resolves, with the address that signs a browser in, when the plugin has reached the daemon.
 */
export async function openHarness(world, { rows = [], env } = {}) {
  const overlay = join(world.scratch, 'user-overlay.yml');
  const plugin = { id: 'dsh-foreman', name: pathToFileURL(join(root, 'dist', 'plugin.js')).href };
  writeFileSync(overlay, JSON.stringify([{ insert: [plugin] }, ...rows]));
  await world.cli(['runs']);
  const child = world.exec(
    world.env.DSH_BIN,
    ['--profile', 'web', '--patch', overlay, '--no-open', '--port', '0'],
    { env },
  );
  const close = async (signal = 'SIGTERM') => {
    child.kill(signal);
    await child;
  };
  world.onClose(close);
  let url;
  child.stdout.on('data', (chunk) => (url ??= /dsh web: (http\S+)/.exec(String(chunk))?.[1]));
  await eventually(
    async () => url && (await world.json(['daemon', 'status'])).hosts?.some(({ pid }) => pid === child.pid),
  );
  return { url, pid: child.pid, close };
}

/** Resolves to the first truthy value of `probe`. */
export async function eventually(probe, limitMs = 60_000) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline;) {
    const value = await probe();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
  throw new Error(`Still false after ${limitMs} ms: ${probe}`);
}
