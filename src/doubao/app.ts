// The desktop app as a process: finding it, and starting it with its debug port.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename, posix, win32 } from 'node:path';
import { execa } from 'execa';
import { SECOND } from '../shared/duration.ts';
import { codeOf, messageOf } from '../shared/errors.ts';
import type { Environment } from '../shared/home.ts';
import { APPS } from './anchors.ts';
import { probeEndpoint } from './endpoint.ts';
import type { Target } from './target.ts';
import { until } from './until.ts';

const LINUX_NAME_LENGTH = 15;
const POWERSHELL = ['-NoProfile', '-NonInteractive', '-Command'];
// Values reach PowerShell through its environment, where they stay text.
const LIST_ON_WINDOWS =
  '[Console]::OutputEncoding = [Text.Encoding]::UTF8; Get-Process | Where-Object Name -eq $env:APP_NAME | ForEach-Object { "$($_.Id) $($_.Path)" }';
// A process that WMI creates belongs to no job of ours, so it outlives the terminal or Harness that asked.
const START_ON_WINDOWS =
  'exit (Invoke-CimMethod Win32_Process -MethodName Create -Arguments @{ CommandLine = $env:APP_COMMAND }).ReturnValue';

export const portWarning = (port: number): string =>
  `While debug port ${port} is open, any program on this machine can read your Doubao conversations and act as you in it, ` +
  'and in work mode that includes running commands. Quit the app and start it normally to close the port.';

// `--remote-allow-origins` is left out: we send no Origin, and it would let web pages in as well.
export const launchFlags = ({ app, port }: Target): string[] => [
  ...APPS[app].flags,
  `--remote-debugging-port=${port}`,
];

export function usualLocations(program: string, platform: NodeJS.Platform, env: Environment): string[] {
  if (platform === 'darwin')
    return [posix.join('/Applications', `${program}.app`, 'Contents/MacOS', program)];
  if (platform !== 'win32') return [];
  return [env.LOCALAPPDATA, env.ProgramFiles].flatMap((root) =>
    root ? [win32.join(root, program, 'app', `${program}.exe`)] : [],
  );
}

/** The user's processes of this app. `path` is a bare name where the system lists no more. */
async function processesOf({ app, executable }: Target): Promise<{ pid: number; path: string }[]> {
  const name = basename(executable ?? APPS[app].program, '.exe');
  const onWindows = process.platform === 'win32';
  const { stdout } = onWindows
    ? await execa('powershell', [...POWERSHELL, LIST_ON_WINDOWS], { env: { APP_NAME: name } })
    : await execa('ps', ['-xo', 'pid=,comm=']);
  const listedName = process.platform === 'linux' ? name.slice(0, LINUX_NAME_LENGTH) : name;
  return [...stdout.matchAll(/^ *(\d+) (.*)$/gm)]
    .map(([, pid, path = '']) => ({ pid: Number(pid), path: path.trim() }))
    .filter(({ path }) => onWindows || basename(path) === listedName);
}

export async function locateApp(target: Target): Promise<{ pids: number[]; executable: string | undefined }> {
  const processes = await processesOf(target);
  const candidates = [
    ...processes.map(({ path }) => path).filter((path) => path !== basename(path)),
    ...usualLocations(APPS[target.app].program, process.platform, process.env),
  ];
  return {
    pids: processes.map(({ pid }) => pid),
    executable: (target.executable ? [target.executable] : candidates).find((path) => existsSync(path)),
  };
}

async function start(executable: string, flags: string[]): Promise<void> {
  if (process.platform === 'win32') {
    const env = { APP_COMMAND: [`"${executable}"`, ...flags].join(' ') };
    await execa('powershell', [...POWERSHELL, START_ON_WINDOWS], { env });
    return;
  }
  const child = spawn(executable, flags, { detached: true, stdio: 'ignore' });
  child.unref();
  await once(child, 'spawn');
}

async function end(target: Target, pids: number[]): Promise<boolean> {
  for (const pid of pids) {
    try {
      process.kill(pid);
    } catch (error) {
      // Ending the main process takes its helpers with it.
      if (codeOf(error) !== 'ESRCH') throw error;
    }
  }
  const gone = async (): Promise<boolean> => (await processesOf(target)).length === 0;
  return (await until(gone, { timeoutMs: 15 * SECOND, everyMs: 250 })) ?? false;
}

export interface LaunchResult {
  state: 'listening' | 'not_running' | 'no_port' | 'failed';
  port: number;
  message: string;
}

export async function launchApp(
  target: Target,
  action: 'status' | 'launch' | 'restart',
): Promise<LaunchResult> {
  const { app, port } = target;
  const { title } = APPS[app];
  const result = (state: LaunchResult['state'], message: string): LaunchResult => ({ state, port, message });
  const listening = result('listening', `${title} is listening on port ${port}. ${portWarning(port)}`);
  const endpoint = await probeEndpoint(port);
  const { pids, executable } = await locateApp(target);
  if (endpoint && pids.length === 0 && !endpoint.targets.some(({ url }) => url.includes(target.match))) {
    return result(
      'failed',
      `Port ${port} belongs to another browser (${endpoint.browser}). Choose one with --port.`,
    );
  }
  if (endpoint && action !== 'restart') return listening;
  if (pids.length > 0 && action !== 'restart') {
    return result(
      'no_port',
      `${title} is running without its debug port. Save your work there, then use --restart.`,
    );
  }
  if (executable === undefined) {
    const variable = app === 'work' ? 'DOUBAOWORK_EXE' : 'DOUBAO_BIN';
    const where = target.executable ?? 'its usual place';
    return result('failed', `${title} was not found at ${where}. Set ${variable} to its program.`);
  }
  if (action === 'status') return result('not_running', `${title} is not running. Start it with --launch.`);
  if (!(await end(target, pids)))
    return result('failed', `${title} did not quit. Quit it yourself, then use --launch.`);
  try {
    await start(executable, launchFlags(target));
  } catch (error) {
    return result('failed', `${executable} could not be started: ${messageOf(error)}`);
  }
  const opened = await until(() => probeEndpoint(port), { timeoutMs: 30 * SECOND, everyMs: 250 });
  return opened
    ? listening
    : result('failed', `${title} was started, but port ${port} did not open within 30s.`);
}
