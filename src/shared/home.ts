import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Our owner-only folder. Being able to write here is what proves that a process is not confined. */
export const foremanHome = (env: Environment = process.env): string =>
  resolve(env.DSH_FOREMAN_HOME || join(homedir(), '.dsh-foreman'));

export const harnessHome = (env: Environment = process.env): string =>
  resolve(env.DSH_HOME || join(homedir(), '.dsh'));

export const PRIVATE_FOLDER = { recursive: true, mode: 0o700 } as const;
export const PRIVATE_FILE = { mode: 0o600 } as const;
