import { delimiter } from 'node:path';
import which from 'which';
import { pathOutside } from '../harness/find-dsh.ts';
import { ForemanError } from '../shared/errors.ts';

export type ClientName = 'claude' | 'codex';

export const CLIENT_TITLES = { claude: 'Claude Code', codex: 'Codex' };

/** Finds a client's program, but never in a folder that the worker can write. */
export function findClient(client: ClientName, path: string | undefined, workerFolder?: string): string {
  const program = which.sync(client, { path: pathOutside(path, workerFolder) || delimiter, nothrow: true });
  if (program) return program;
  throw new ForemanError(
    'unavailable',
    `"${client}" is not on PATH. Install ${CLIENT_TITLES[client]}, or add its folder to PATH.`,
  );
}
