// How other programs, and people, start our stable copy.
import { shellWord } from '../shared/shell-word.ts';
import { currentApp } from './installed.ts';
import { inUserHome, pathsOf, type Machine } from './machine.ts';

export interface Launch {
  command: string;
  args: string[];
  env: Record<string, string>;
}

/** A program that runs JavaScript as Node does. */
export type Runtime = Omit<Launch, 'args'>;

export function launchOf(machine: Machine, home: string, runtime: Runtime): Launch {
  const isDefaultHome = home === inUserHome(machine, '.dsh-foreman');
  return {
    command: runtime.command,
    args: [pathsOf(machine).join(currentApp(home), 'dist', 'cli.js')],
    env: { ...runtime.env, ...(!isDefaultHome && { DSH_FOREMAN_HOME: home }) },
  };
}

const forSh = (word: string): string => shellWord(word, 'linux');
const forPowerShell = (word: string): string =>
  /^[a-z-]+$/.test(word) ? word : `'${word.replaceAll(/['‘’]/g, '$&$&')}'`;

/** A line to paste into the system's shell: sh, or PowerShell on Windows. */
export function commandLine({ platform }: Machine, launch: Launch, ...args: string[]): string {
  const words = [launch.command, ...launch.args, ...args];
  const variables = Object.entries(launch.env);
  if (platform !== 'win32')
    return [...variables.map(([name, value]) => `${name}=${forSh(value)}`), ...words.map(forSh)].join(' ');
  const settings = variables.map(([name, value]) => `$env:${name}=${forPowerShell(value)};`);
  return [...settings, '&', ...words.map(forPowerShell)].join(' ');
}

export const SCRIPT_MARK = 'Written by dsh-foreman setup.';

/** The text of a `dsh-foreman` command for a folder on PATH. */
export function commandScript(machine: Machine, launch: Launch): string {
  if (machine.platform !== 'win32')
    return `#!/bin/sh\n# ${SCRIPT_MARK}\nexec env ${commandLine(machine, launch)} "$@"\n`;
  // cmd reads a script in the console's code page, so a Chinese user name is safest inside a variable.
  const forCmd = (text: string) =>
    text.startsWith(`${machine.userHome}\\`)
      ? `%USERPROFILE%${text.slice(machine.userHome.length).replaceAll('%', '%%')}`
      : text.replaceAll('%', '%%');
  const lines = [
    ...Object.entries(launch.env).map(([name, value]) => `set "${name}=${forCmd(value)}"`),
    `${[launch.command, ...launch.args].map((word) => `"${forCmd(word)}"`).join(' ')} %*`,
  ];
  const codePage = lines.some((line) => /\P{ASCII}/u.test(line)) ? ['chcp 65001 >nul'] : [];
  return ['@echo off', `rem ${SCRIPT_MARK}`, 'setlocal', ...codePage, ...lines, ''].join('\r\n');
}
