import { homedir } from 'node:os';
import { posix, win32 } from 'node:path';
import type { Environment } from '../shared/home.ts';

/** All that differs between computers, as a value, so that the choices for any system can be tested on any other. */
export interface Machine {
  platform: NodeJS.Platform;
  env: Environment;
  userHome: string;
}

export const thisMachine = (env: Environment = {}): Machine => ({
  platform: process.platform,
  env: { ...process.env, ...env },
  userHome: homedir(),
});

export const pathsOf = ({ platform }: Machine) => (platform === 'win32' ? win32 : posix);

export const inUserHome = (machine: Machine, ...parts: string[]): string =>
  pathsOf(machine).join(machine.userHome, ...parts);

/** Where desktop applications keep their settings. */
export function applicationData(machine: Machine): string {
  if (machine.platform === 'win32') return machine.env.APPDATA || inUserHome(machine, 'AppData/Roaming');
  if (machine.platform === 'darwin') return inUserHome(machine, 'Library/Application Support');
  return xdgConfig(machine);
}

export const xdgConfig = (machine: Machine): string =>
  machine.env.XDG_CONFIG_HOME || inUserHome(machine, '.config');

export const localApplicationData = (machine: Machine): string =>
  machine.env.LOCALAPPDATA || inUserHome(machine, 'AppData/Local');

/** Expands a leading `~`, `$HOME` or `${HOME}`, as the shell that users think of would. */
export function expandHome(machine: Machine, path: string): string {
  const rest = /^(?:~|\$HOME|\$\{HOME\})(?:[\\/](.*))?$/.exec(path);
  return rest ? inUserHome(machine, rest[1] ?? '') : path;
}
