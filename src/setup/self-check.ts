import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { tmpdir } from 'node:os';
import { pathToFileURL } from 'node:url';
import { closeServices, openServices } from '../daemon/services.ts';
import { VERSION } from '../shared/version.ts';
import { runningApp } from './installed.ts';

/** Loads each entry of the package, and opens the daemon's stores in a folder that is thrown away. */
export async function selfCheck(): Promise<{ version: string }> {
  const plugin = pathToFileURL(join(runningApp().folder, 'dist', 'plugin.js')).href;
  await Promise.all([import('../daemon/entry.ts'), import('../mcp/stdio.ts'), import(plugin)]);
  const folder = mkdtempSync(join(tmpdir(), 'dsh-foreman-'));
  try {
    await closeServices(openServices(folder, async () => {}));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  return { version: VERSION };
}
