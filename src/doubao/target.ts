import { ForemanError } from '../shared/errors.ts';
import type { Environment } from '../shared/home.ts';
import { APPS } from './anchors.ts';

export type AppId = keyof typeof APPS;

/** Which app to drive, and where its chat page is. There is no host: it is always this machine. */
export interface Target {
  app: AppId;
  port: number;
  match: string;
  /** The program's path, if the user has named it. */
  executable?: string;
}

export interface TargetChoice {
  target?: AppId;
  port?: number;
  match?: string;
}

function portFrom(env: Environment, ...names: string[]): number | undefined {
  const name = names.find((candidate) => env[candidate]);
  if (name === undefined) return undefined;
  const port = Number(env[name]);
  if (Number.isInteger(port) && port >= 1 && port <= 65_535) return port;
  throw new ForemanError('invalid_input', `${name} is "${env[name]}". Set it to a port from 1 to 65535.`);
}

/** `port` and `match` outrank `target`, which outranks the variables that name no app. */
export function resolveTarget(choice: TargetChoice, env: Environment): Target {
  const general = choice.target === undefined ? env : {};
  const match = choice.match ?? (general.CDP_MATCH || APPS[choice.target ?? 'personal'].match);
  const app = choice.target ?? (match.includes(APPS.work.match) ? 'work' : 'personal');
  const port =
    choice.port ??
    portFrom(general, 'DOUBAO_CDP_PORT', 'CDP_PORT') ??
    (app === 'work' ? portFrom(env, 'DOUBAOWORK_CDP_PORT') : undefined) ??
    APPS[app].port;
  return {
    app,
    port,
    match,
    executable: (app === 'work' ? env.DOUBAOWORK_EXE : env.DOUBAO_BIN) || undefined,
  };
}
