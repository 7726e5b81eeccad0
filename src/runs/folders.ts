import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Caller } from '../shared/caller.ts';
import { ForemanError } from '../shared/errors.ts';
import { harnessHome } from '../shared/home.ts';
import { isInside } from '../shared/paths.ts';

const real = (path: string) => (existsSync(path) ? realpathSync.native(path) : path);
const userHome = ({ env }: Caller) => env.HOME ?? env.USERPROFILE ?? homedir();

/** A path as the caller typed it: relative to its folder, or starting with `~`, which no shell expands over MCP. */
export const callerPath = (path: string, caller: Caller): string =>
  real(
    resolve(
      caller.folder,
      path.replace(/^~(?=$|[\\/])/, () => userHome(caller)),
    ),
  );

export function existingFolder(path: string): string {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (stats?.isDirectory()) return real(path);
  throw new ForemanError(
    'invalid_input',
    `${path} ${stats ? 'is not a folder' : 'does not exist'}. Give an existing folder as cwd.`,
  );
}

/** A worker can write anywhere in its folder, so that must hold nothing that we trust or that Harness runs. */
export function assertSafeFolder(folder: string, home: string, caller: Caller): void {
  if (caller.folders?.some((granted) => isInside(granted, folder)) === false) {
    throw new ForemanError(
      'refused',
      `This token may delegate only in ${caller.folders.join(', ')}. Give a folder there as cwd.`,
    );
  }
  const guarded = [real(home), real(harnessHome(caller.env))];
  const held = guarded.find((path) => isInside(folder, path));
  if (held === undefined && !isInside(real(home), folder)) return;
  throw new ForemanError(
    'invalid_input',
    `${folder} ${held === undefined ? `lies inside ${home}` : `contains ${held}`}, which a worker must not write. Give the project's own folder as cwd.`,
  );
}

/** The folder for a new session. One that was only implied must look like a project. */
export function taskFolder(named: string | undefined, home: string, caller: Caller): string {
  const folder = existingFolder(callerPath(named ?? '.', caller));
  const notProjects = ['', '.claude', '.codex'].map((name) => real(join(userHome(caller), name)));
  const inPluginCache = notProjects.slice(1).some((path) => isInside(join(path, 'plugins'), folder));
  if (named === undefined && (folder === dirname(folder) || notProjects.includes(folder) || inPluginCache)) {
    throw new ForemanError(
      'invalid_input',
      `This call came from ${folder}, which is not a project. Name the project's folder with cwd.`,
    );
  }
  assertSafeFolder(folder, home, caller);
  return folder;
}
