import { randomUUID } from 'node:crypto';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openHarness } from './harness.ts';

/** Opens the user's own Harness, and returns what a person can do in its window. */
export async function personInHarness(world, rows = []) {
  const portFile = join(world.scratch, 'person.port');
  // Harness refuses two plugins that lie in one package.
  const copy = join(world.scratch, 'person-plugin.mjs');
  copyFileSync(new URL('person-plugin.mjs', import.meta.url), copy);
  const plugin = { id: 'person', name: pathToFileURL(copy).href, config: { portFile } };
  await openHarness(world, { rows: [{ insert: [plugin] }, ...rows] });
  async function call(service, method, ...args) {
    const response = await fetch(`http://127.0.0.1:${readFileSync(portFile, 'utf8')}`, {
      method: 'POST',
      body: JSON.stringify({ service, method, args }),
    });
    const { id, error } = await response.json();
    if (error) throw new Error(error);
    return id;
  }
  return {
    newSession: async (folder) =>
      call('sessionController', 'create', { workspaceId: await call('workspaceRegistry', 'create', folder) }),
    type: (sessionId, text) =>
      call('sessionController', 'prompt', {
        sessionId,
        requestId: randomUUID(),
        mode: 'queue',
        content: [{ type: 'text', text }],
      }),
    archive: (sessionId) => call('workspaceRegistry', 'archiveSession', sessionId),
  };
}
