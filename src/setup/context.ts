import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { LocalContext } from '../operations/operation.ts';
import type { SetupChoices } from '../operations/setup.ts';
import { ForemanError } from '../shared/errors.ts';
import { configFile, isInstalled } from './client-config.ts';
import { clientNamed, CLIENTS, type Client } from './clients.ts';
import { isAutomatic } from './declined.ts';
import { launchOf } from './launch.ts';
import { thisMachine } from './machine.ts';
import { thisRuntime } from './runtime.ts';
import type { SetupContext } from './step.ts';

export function setupContext(
  { home, caller }: LocalContext,
  choices: SetupChoices,
  everywhere = false,
): SetupContext {
  const machine = thisMachine(caller.env);
  const project = choices.project === undefined ? undefined : resolve(caller.folder, choices.project);
  if (project !== undefined && !statSync(project, { throwIfNoEntry: false })?.isDirectory())
    throw new ForemanError('invalid_input', `There is no folder ${project}. Give --project an existing one.`);

  const ids = choices.clients ?? [];
  const named = ids.filter((id) => id !== 'all').map(clientNamed);
  const isWide = ids.length === 0 || ids.includes('all');
  const isFound = (client: Client) =>
    isInstalled(machine, client) &&
    configFile(machine, client, project) !== undefined &&
    (!choices.auto || isAutomatic(home, client));
  const clients = CLIENTS.filter(
    (client) => named.includes(client) || (isWide && (everywhere || isFound(client))),
  );
  return {
    machine,
    home,
    launch: launchOf(machine, home, thisRuntime(machine)),
    clients,
    project,
    everywhere,
    choices,
  };
}
