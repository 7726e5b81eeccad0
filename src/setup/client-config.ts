// What a client's files say now.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { clientFolder, serversPath, signsOf, userFile, type Client } from './clients.ts';
import { asTable, valueAt, type Table } from './config/data.ts';
import { readWith } from './config/file.ts';
import { formatOf } from './config/format.ts';
import { SERVER_NAME } from './entry.ts';
import type { Machine } from './machine.ts';

export const isInstalled = (machine: Machine, client: Client): boolean =>
  signsOf(machine, client).some((path) => existsSync(path)) ||
  (client.program !== undefined &&
    which.sync(client.program, { nothrow: true, path: machine.env.PATH }) !== null);

export const configFile = (machine: Machine, client: Client, project?: string): string | undefined =>
  project === undefined ? userFile(machine, client) : client.project && join(project, client.project);

export const readConfig = (file: string): Table => readWith(file, (text) => formatOf(file).parse(text));

export const serversIn = (file: string, client: Client): Table =>
  asTable(valueAt(readConfig(file), serversPath(client)));

/** Claude Code keeps permissions, hooks and plugins apart from its servers. */
export const claudeSettings = (machine: Machine, client: Client, project?: string): string =>
  project === undefined
    ? join(clientFolder(machine, client) ?? '', 'settings.json')
    : join(project, '.claude', 'settings.local.json');

/** Whether our plugin for this client already gives it the server, so that an entry would list each tool twice. */
export function hasOurPlugin(machine: Machine, client: Client): boolean {
  const enabledIn = (file: string | undefined, key: string) => {
    try {
      return Object.entries(asTable(file && readConfig(file)[key])).some(
        ([name, state]) =>
          name.startsWith(`${SERVER_NAME}@`) && (state === true || asTable(state).enabled === true),
      );
    } catch {
      // A client enables nothing from a broken file, which is named by the step that has to edit it.
      return false;
    }
  };
  if (client.id === 'claude-code') return enabledIn(claudeSettings(machine, client), 'enabledPlugins');
  return client.id === 'codex' && enabledIn(userFile(machine, client), 'plugins');
}
