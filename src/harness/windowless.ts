// Starts `dsh web` with no window, our plugin, and session storage of its own.
import { createHash } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { sharedEnvironment } from '../shared/environment.ts';
import { ForemanError } from '../shared/errors.ts';
import { harnessHome, PRIVATE_FILE, PRIVATE_FOLDER, type Environment } from '../shared/home.ts';
import { findDsh } from './find-dsh.ts';

// Fixed when Harness starts, so a caller with other values needs another process.
const LAUNCH_VARIABLES =
  /^(DEEPSEEK_\w+|DSHX_DSH_BIN|DSH_(BIN|HOME|PERMISSION_MODE|TOOLS_MODE|TELEMETRY_\w+|FOREMAN_(PATCHES|PROVIDER_KEY)))$/;

export const windowlessFolder = (home: string): string => join(home, 'windowless');

/** Lets a later daemon compare a caller's variables with a running host's, without the host revealing a key. */
function launchDigests(env: Environment): Record<string, string> {
  const digest = (value = '') => createHash('sha256').update(value).digest('hex').slice(0, 12);
  const names = Object.keys(env).filter((name) => env[name] && LAUNCH_VARIABLES.test(name));
  return Object.fromEntries(names.map((name) => [name, digest(env[name])]));
}

/** The variables that the caller has set and the host was not started with. One that is empty must not be set there. */
export function differingVariables(launch: Record<string, string> | undefined, env: Environment): string[] {
  const digests = launchDigests(env);
  return Object.keys(env).filter((name) => launch?.[name] !== digests[name]);
}

function writeOverlay(folder: string): string {
  const overlay = [
    // Two hosts on one store lose each other's workspaces.
    { id: 'session-persistence-jsonl', config: { root: join(folder, 'sessions') } },
    { id: 'storage-json', config: { root: join(folder, 'storages') } },
    // At each turn this runs git outside the sandbox, and git runs what the worker put in `.git/config`.
    { id: 'workspace-changes', disabled: true },
    // The card that shows those changes cannot load without it.
    { id: 'ui-deliverables', disabled: true },
    // The user's profile may hold another version of the plugin.
    { id: 'dsh-foreman', disabled: true },
    { insert: [{ id: 'dsh-foreman-windowless', name: new URL('plugin.js', import.meta.url).href }] },
  ];
  const path = join(folder, 'overlay.yml');
  writeFileSync(path, JSON.stringify(overlay, null, 2), PRIVATE_FILE);
  return path;
}

export interface WindowlessProcess {
  /** Resolves when it has exited, to the error to report if it never attached. */
  exited: Promise<ForemanError>;
  kill(): void;
}

export async function startWindowless(home: string, env: Environment): Promise<WindowlessProcess> {
  const { program, args } = findDsh(env);
  const folder = windowlessFolder(home);
  mkdirSync(folder, PRIVATE_FOLDER);
  const patches = [
    ...(env.DSH_FOREMAN_PATCHES?.split(delimiter).filter(Boolean) ?? []),
    writeOverlay(folder),
  ];
  const logPath = join(folder, 'stderr.log');
  const log = openSync(logPath, 'w', PRIVATE_FILE.mode);
  const { execa } = await import('execa');
  const child = execa(
    program,
    [
      ...args,
      '--profile',
      'web',
      ...patches.flatMap((patch) => ['--patch', patch]),
      '--no-open',
      '--port',
      '0',
    ],
    {
      // Harness loads a `.env` from its working folder, so that is never a project.
      cwd: folder,
      env: {
        ...sharedEnvironment(env),
        // Whoever has these can publish work and forge results, so no worker may inherit them.
        DSH_FOREMAN_QUEUE_URL: undefined,
        DSH_MCP_TOKEN: undefined,
        DSH_HOME: harnessHome(env),
        DSH_FOREMAN_HOME: home,
        DSH_FOREMAN_SOCKET: process.env.DSH_FOREMAN_SOCKET,
        DSH_FOREMAN_WINDOWLESS: JSON.stringify(launchDigests({ ...env, DSH_HOME: harnessHome(env) })),
      },
      extendEnv: false,
      // Its stdout carries the sign-in URL, and a worker can read any file.
      stdio: ['ignore', 'ignore', log as 3],
      // It outlives a daemon that crashes, and the next one adopts it.
      detached: true,
      cleanup: false,
      reject: false,
    },
  );
  closeSync(log);
  const exited = child.then(({ exitCode, signal, originalMessage }) => {
    const said =
      stripVTControlCharacters(readFileSync(logPath, 'utf8')).trim().slice(0, 600) || originalMessage;
    return new ForemanError(
      'unavailable',
      `Harness (${program}) stopped while starting (${signal ?? `exit ${exitCode}`}). It must be 0.2.1-rc.2 or later; its log is ${logPath}.\n${said ?? ''}`.trim(),
    );
  });
  return { exited, kill: () => void child.kill('SIGKILL') };
}
