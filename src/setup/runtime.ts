// Finding a program that can run us. The plugin bundles this, so it uses Node's own modules only.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { promisify } from 'node:util';
import { isSupportedNode } from '../shared/node-version.ts';
import type { Runtime } from './launch.ts';
import { inUserHome, pathsOf, type Machine } from './machine.ts';

const PROBE_MS = 10_000;
const AS_NODE = { ELECTRON_RUN_AS_NODE: '1' };

/** Paths that stay the same when their Node is upgraded. */
function lastingNodes(machine: Machine): string[] {
  const paths = pathsOf(machine);
  if (machine.platform === 'win32')
    return [paths.join(machine.env.ProgramFiles || 'C:\\Program Files', 'nodejs/node.exe')];
  const homebrew = machine.platform === 'darwin' ? '/opt/homebrew' : '/home/linuxbrew/.linuxbrew';
  return [homebrew, '/usr/local', '/usr'].map((prefix) => paths.join(prefix, 'bin/node'));
}

/** Where Node may be, best first. An app started from the Dock has none of the shell's PATH. */
function nodeCandidates(machine: Machine, listFolder: (folder: string) => string[]): string[] {
  const paths = pathsOf(machine);
  const isWindows = machine.platform === 'win32';
  // `npx` puts a project's own programs on PATH, and a worker can write those.
  const onPath = (machine.env.PATH ?? machine.env.Path ?? '')
    .split(paths.delimiter)
    .filter((folder) => paths.isAbsolute(folder) && !folder.includes('node_modules'));
  const nvm = paths.join(machine.env.NVM_DIR || inUserHome(machine, '.nvm'), 'versions/node');
  const managed = isWindows
    ? [inUserHome(machine, 'scoop/apps/nodejs/current')]
    : listFolder(nvm)
        .toReversed()
        .map((version) => paths.join(nvm, version, 'bin'));
  const inFolder = (folder: string) => paths.join(folder, isWindows ? 'node.exe' : 'node');
  return [...new Set([...onPath.map(inFolder), ...lastingNodes(machine), ...managed.map(inFolder)])];
}

/** The runtime of this process, by a path that an upgrade will not take away if there is one. */
export function thisRuntime(machine: Machine): Runtime {
  if (process.versions.electron) return { command: process.execPath, env: AS_NODE };
  const alias = lastingNodes(machine).find(
    (path) => existsSync(path) && realpathSync(path) === process.execPath,
  );
  return { command: alias ?? process.execPath, env: {} };
}

async function canRunUs(machine: Machine, { command, env }: Runtime): Promise<boolean> {
  const probe = ['-p', 'require("node:sqlite"), process.versions.node'];
  const options = { env: { ...machine.env, ...env }, timeout: PROBE_MS, windowsHide: true };
  // Whatever fails here is not a usable Node.
  const result = await promisify(execFile)(command, probe, options).catch(() => undefined);
  return result !== undefined && isSupportedNode(result.stdout);
}

/** Harness's own executable is Node when it came from npm, can act as Node in the desktop app, and is neither in the wheel. */
export function runtimeCandidates(
  machine: Machine,
  harness: { execPath: string; versions: NodeJS.Dict<string> },
  listFolder: (folder: string) => string[],
): Runtime[] {
  const own = /[\\/]node(?:\.exe)?$/i.test(harness.execPath) ? [harness.execPath] : [];
  return [
    ...[...nodeCandidates(machine, listFolder), ...own].map((command) => ({ command, env: {} })),
    ...(harness.versions.electron ? [{ command: harness.execPath, env: AS_NODE }] : []),
  ];
}

/** From inside Harness. */
export async function findRuntime(machine: Machine): Promise<Runtime | undefined> {
  const listFolder = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
  for (const runtime of runtimeCandidates(machine, process, listFolder))
    if (existsSync(runtime.command) && (await canRunUs(machine, runtime))) return runtime;
  return undefined;
}
