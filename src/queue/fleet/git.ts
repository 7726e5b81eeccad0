import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import which from 'which';
import { pathOutside } from '../../harness/find-dsh.ts';
import { MINUTE } from '../../shared/duration.ts';
import { ForemanError } from '../../shared/errors.ts';
import type { Environment } from '../../shared/home.ts';
import { clip, oneLine } from '../../shared/text.ts';

const TIME_LIMIT_MS = 30 * MINUTE;
const SETTINGS = ['core.fsmonitor=false', 'core.hooksPath=/dev/null', 'gc.auto=0', 'maintenance.auto=false'];

export type Git = (...args: string[]) => Promise<Buffer>;

/**
 * Git in `folder`. A model may have written the configuration there, so only commands that run none of its programs
 * may be used, and nothing is fetched unless `fetches` says so.
 */
export function gitIn(
  folder: string,
  env: Environment,
  { fetches = false, signal }: { fetches?: boolean; signal?: AbortSignal } = {},
): Git {
  const program = which.sync('git', { path: pathOutside(env.PATH, folder), nothrow: true });
  if (!program)
    throw new ForemanError('unavailable', 'Runs on a queue need git, which is not on PATH. Install it.');
  return async (...args) => {
    const result = await execa(
      program,
      [...SETTINGS.flatMap((setting) => ['-c', setting]), '-C', folder, ...args],
      {
        env: {
          ...env,
          GIT_TERMINAL_PROMPT: '0',
          GIT_ALLOW_PROTOCOL: fetches ? 'file:git:http:https:ssh' : 'none',
        },
        extendEnv: false,
        stdin: 'ignore',
        encoding: 'buffer',
        reject: false,
        killDescendants: true,
        timeout: TIME_LIMIT_MS,
        cancelSignal: signal,
      },
    );
    signal?.throwIfAborted();
    if (!result.failed) return Buffer.from(result.stdout);
    const said = new TextDecoder().decode(result.stderr).replaceAll(/(?<=:\/\/)[^/\s]*@/g, '');
    throw new ForemanError(
      'unavailable',
      `git ${args[0]} failed: ${clip(oneLine(said), 500) || 'it gave no reason'}`,
    );
  };
}

/** What a command printed, or undefined if it failed, as git's queries do when the answer is "none". */
export const ask = (git: Git, ...args: string[]): Promise<string | undefined> =>
  git(...args).then(
    (output) => output.toString().trim(),
    () => undefined,
  );

/** A URL as it is, and a path as a real, absolute one. */
export function absoluteSource(source: string, relativeTo: string): string {
  const local = source.startsWith('file://') ? fileURLToPath(source) : source;
  if (!isAbsolute(local) && /^[^/\\]+:/.test(local)) return source;
  const path = resolve(relativeTo, local);
  return existsSync(path) ? realpathSync.native(path) : path;
}

/** One name for the HTTPS and SSH addresses of a repository, with no credentials in it. */
export function repositoryName(source: string): string {
  const bare = (name: string) => name.replace(/[/\\]*(\.git)?[/\\]*$/, '');
  if (isAbsolute(source)) return bare(source);
  const url = URL.parse(source.includes('://') ? source : `ssh://${source.replace(/:\/?/, '/')}`);
  if (url) return bare(`${url.hostname}${url.pathname}`).toLowerCase();
  throw new ForemanError(
    'invalid_input',
    'The address of the repository is not valid. Write it as for "git clone".',
  );
}

/** The remote that a clone came from: `origin`, or else its first. */
export async function remoteOf(
  git: Git,
  folder: string,
): Promise<{ name: string; source: string } | undefined> {
  const names = (await ask(git, 'remote'))?.split('\n') ?? [];
  const name = names.includes('origin') ? 'origin' : names[0];
  const url = name && (await ask(git, 'config', '--get', `remote.${name}.url`));
  return name && url ? { name, source: absoluteSource(url, folder) } : undefined;
}
