import { once } from 'node:events';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { newestApp } from '../setup/installed.ts';
import { travellingEnvironment } from '../shared/environment.ts';
import { ForemanError } from '../shared/errors.ts';
import { confinedError, isWriteDenied } from '../shared/handshake.ts';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../shared/home.ts';

// Left alone, V8 grows its space for short-lived objects to several times the size of all that the daemon holds.
const SMALL_NURSERY = '--max-semi-space-size=4';

// Clients end a server or a command with all its descendants, so the daemon's parent is one that exits at once.
const ORPHAN = `child_process.spawn(process.execPath, process.argv.slice(1), { stdio: 'inherit', detached: true, windowsHide: true }).unref()`;

export const logPath = (home: string) => join(home, 'daemon.log');

function openLog(home: string): number {
  try {
    mkdirSync(home, PRIVATE_FOLDER);
    return openSync(logPath(home), 'a', PRIVATE_FILE.mode);
  } catch (error) {
    throw isWriteDenied(error) ? confinedError(home) : error;
  }
}

/** Resolves when some daemon is listening: this one, or the one that beat it. */
export async function startDaemon(home: string): Promise<void> {
  const { spawn } = await import('node:child_process');
  const log = openLog(home);
  const cli = join(newestApp(home).folder, 'dist', 'cli.js');
  const child = spawn(process.execPath, ['-e', ORPHAN, '--', SMALL_NURSERY, cli, 'daemon', 'run'], {
    cwd: home,
    env: { ...travellingEnvironment(), DSH_FOREMAN_HOME: home },
    stdio: ['ignore', 'pipe', log],
    detached: true,
    windowsHide: true,
  });
  closeSync(log);
  const [said] = await Promise.all([
    child.stdout?.setEncoding('utf8').take(1).toArray(),
    once(child, 'exit'),
  ]);
  // A daemon that died before it could speak is started again by the caller.
  const { error } = JSON.parse(String(said?.[0] ?? '{}')) as { error?: string };
  if (error) throw new ForemanError('unavailable', `The daemon could not start: ${error}`);
}
