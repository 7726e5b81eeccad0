import type { Environment } from '../shared/home.ts';
import type { Context } from './harness-api.ts';

/** Harness adds the `.env` of its working folder. A worker can write that, and must not choose a config or a Node. */
export const usersEnvironment = (ctx: Context): Environment =>
  Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => ctx.get('launchEnvironment')?.get(name)?.source !== 'project-env',
    ),
  );
