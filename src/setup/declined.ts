// Clients that the user took us out of. The plugin would otherwise put us back at Harness's next start.
import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PRIVATE_FOLDER } from '../shared/home.ts';
import type { Client } from './clients.ts';
import { runningApp } from './installed.ts';

/** The clients that the plugin registers with by itself. */
const AUTOMATIC = ['claude-code', 'codex'];

const markers = (home: string): string => join(home, 'setup', 'declined');

export function setDeclined(home: string, clients: Client[], isDeclined: boolean): void {
  for (const { id } of clients.filter((client) => AUTOMATIC.includes(client.id))) {
    if (isDeclined) {
      mkdirSync(markers(home), PRIVATE_FOLDER);
      writeFileSync(join(markers(home), id), '');
    } else rmSync(join(markers(home), id), { force: true });
  }
}

/** Adding the plugin afresh is a new yes, so a marker older than the plugin's own folder does not count. */
export function isAutomatic(home: string, { id }: Client): boolean {
  const declinedAt = statSync(join(markers(home), id), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return AUTOMATIC.includes(id) && declinedAt < statSync(runningApp().folder).ctimeMs;
}
