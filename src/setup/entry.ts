// Our server's entry in a client's config.
import { DAY, SECOND } from '../shared/duration.ts';
import { serversPath, type Client } from './clients.ts';
import { asTable, stringsIn, type Table } from './config/data.ts';
import type { Launch } from './launch.ts';
import type { Machine } from './machine.ts';

export const SERVER_NAME = 'dsh-foreman';
const WAIT = 'DSH_FOREMAN_WAIT_S';

/** Where Harness is. Unlike a key, these may be written into a config. */
const LOCATIONS = ['DSH_BIN', 'DSH_HOME'];

/** What a client that filters its environment must pass on, by name. */
const PASSED_VARIABLES = [
  ...LOCATIONS,
  'DEEPSEEK_API_KEY',
  'DEEPSEEK_BASE_URL',
  'DSH_TELEMETRY_DISABLED',
  'DSH_FOREMAN_HOME',
  'DSH_FOREMAN_BACKEND',
  'DSH_FOREMAN_SOCKET',
  'DSH_FOREMAN_PATCHES',
  'DSH_FOREMAN_ACCOUNT',
  'DSH_FOREMAN_DEPTH',
  'DSH_FOREMAN_QUEUE_URL',
  'DSH_FOREMAN_SENDER',
  'CODEX_HOME',
  ...['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]),
];

export const entryPath = (client: Client): string[] => [...serversPath(client), SERVER_NAME];

/** What a client starts for this entry, in whichever way the client spells it. */
export function launchIn(entry: unknown): Launch {
  const { command, args, env, environment } = asTable(entry);
  const [program = '', ...words] = [...stringsIn([command].flat()), ...stringsIn(args)];
  const variables = Object.entries(asTable(environment ?? env));
  return {
    command: program,
    args: words,
    env: Object.fromEntries(variables.map(([name, value]) => [name, String(value)])),
  };
}

/** An entry that the user pointed at `serve`. With a command beside the address, Codex refuses its whole config. */
export const isOverHttp = (entry: unknown): boolean =>
  ['url', 'httpUrl', 'serverUrl'].some((key) => key in asTable(entry));

/** The client's limit on one call, and the server's own, which must be shorter for a result to get through. */
function timeLimits({ timeLimit }: Client, old: Table): { keys: Table; env: Record<string, string> } {
  if (!timeLimit) return { keys: {}, env: {} };
  const unit = timeLimit.unit === 's' ? SECOND : 1;
  const chosen = old[timeLimit.key];
  const limit = typeof chosen === 'number' && chosen > 0 ? chosen : DAY / unit;
  const seconds = (limit * unit) / SECOND;
  const chosenWait = launchIn(old).env[WAIT];
  const fitting = Math.max(1, Math.floor(seconds - Math.min(60, seconds / 6)));
  return {
    keys: { [timeLimit.key]: limit },
    env: { [WAIT]: chosenWait !== undefined && Number(chosenWait) < seconds ? chosenWait : String(fitting) },
  };
}

/** The entry that we want, given the one that is there. Only how the server is started overrides the user's values. */
export function entryFor(machine: Machine, client: Client, launch: Launch, existing?: unknown): Table {
  const old = asTable(existing);
  const { args: oldArgs, env: oldEnv } = launchIn(old);
  const options = oldArgs.includes('mcp') ? oldArgs.slice(oldArgs.indexOf('mcp') + 1) : [];
  const args = [...launch.args, 'mcp', ...options];
  const limits = timeLimits(client, old);
  const locations = (client.passes ? [] : LOCATIONS).flatMap((name) =>
    machine.env[name] ? [[name, machine.env[name]]] : [],
  );
  const env: Table = { ...Object.fromEntries(locations), ...oldEnv, ...launch.env, ...limits.env };
  const start = client.commandAsList
    ? { command: [launch.command, ...args] }
    : { command: launch.command, args };
  const named = Array.isArray(old.env_vars) ? old.env_vars : [];
  return {
    ...start,
    ...client.defaults,
    ...old,
    ...start,
    ...limits.keys,
    ...(client.passes === 'named' && { env_vars: [...new Set([...named, ...PASSED_VARIABLES])] }),
    ...(Object.keys(env).length > 0 && { [client.commandAsList ? 'environment' : 'env']: env }),
  };
}
