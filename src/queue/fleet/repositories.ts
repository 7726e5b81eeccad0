// The repositories that a worker's owner allowed. A task only picks one by name: it never supplies an address.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { hashOf } from '../../evidence/snapshots/objects.ts';
import { ForemanError, messageOf } from '../../shared/errors.ts';
import { PRIVATE_FOLDER, type Environment } from '../../shared/home.ts';
import { turnstile } from '../engine.ts';
import { ask, gitIn, remoteOf, repositoryName } from './git.ts';

// The sender compared its files with the committed bytes, so those are what a checkout must hold.
const NO_CONVERSIONS = '* -text -filter -ident -working-tree-encoding\n';

/** Shared by every worker of this daemon, since they share the mirrors. */
const fetchTurns = new Map<string, ReturnType<typeof turnstile>>();

export class Repositories {
  readonly #mirrors: string;
  readonly #env: Environment;
  /** For each name, where to fetch it from, best first. */
  readonly #sources = new Map<string, string[]>();

  constructor(mirrors: string, env: Environment) {
    this.#mirrors = mirrors;
    this.#env = env;
    mkdirSync(mirrors, PRIVATE_FOLDER);
  }

  get names(): string[] {
    return [...this.#sources.keys()];
  }

  /** Allows a URL, or a local repository together with the remote that it was cloned from. */
  async allow(source: string, signal: AbortSignal): Promise<void> {
    const name = repositoryName(source);
    await gitIn(this.#mirrors, this.#env, { fetches: true, signal })('ls-remote', '--', source, 'HEAD').catch(
      (error: unknown) => {
        throw new ForemanError('invalid_input', `Cannot read the repository ${name}: ${messageOf(error)}`);
      },
    );
    const remote = isAbsolute(source) ? await remoteOf(gitIn(source, this.#env), source) : undefined;
    const sources = remote ? [source, remote.source] : [source];
    for (const each of sources) this.#sources.set(repositoryName(each), sources);
  }

  /** Fills the new folder `target` with a commit. */
  async checkOut(name: string, commit: string, target: string, signal: AbortSignal): Promise<void> {
    const mirror = join(this.#mirrors, `${hashOf(name)}.git`);
    const inTurn = fetchTurns.get(mirror) ?? turnstile(1);
    fetchTurns.set(mirror, inTurn);
    await inTurn(() => this.#fetch(name, commit, mirror, signal));
    const outside = gitIn(this.#mirrors, this.#env, { fetches: true, signal });
    await outside(
      'clone',
      '--quiet',
      '--shared',
      '--no-checkout',
      '--template=',
      '-c',
      'core.autocrlf=false',
      mirror,
      target,
    );
    mkdirSync(join(target, '.git', 'info'));
    writeFileSync(join(target, '.git', 'info', 'attributes'), NO_CONVERSIONS);
    await gitIn(target, this.#env, { signal })('checkout', '--quiet', '--detach', commit);
  }

  /**
   * Every file that travelled counts on the sender, even one that an ignore rule matches, so it must count here:
   * a change to it would otherwise pass the checks and never come back.
   */
  async trackAll(checkout: string, signal: AbortSignal): Promise<void> {
    await gitIn(checkout, this.#env, { signal })('add', '--all', '--force', '--intent-to-add');
  }

  async #fetch(name: string, commit: string, mirror: string, signal: AbortSignal): Promise<void> {
    if (!existsSync(mirror)) {
      const format = commit.length === 40 ? 'sha1' : 'sha256';
      await gitIn(this.#mirrors, this.#env)('init', '--quiet', '--bare', `--object-format=${format}`, mirror);
    }
    const git = gitIn(mirror, this.#env, { fetches: true, signal });
    const hasCommit = async () => (await ask(git, 'cat-file', '-t', commit)) === 'commit';
    let failure = 'Push it, then send the task again.';
    for (const source of this.#sources.get(name) ?? []) {
      if (await hasCommit()) return;
      // Only what its branches lead to: a host serves the commits of a stranger's fork by hash, too.
      await git(
        'fetch',
        '--quiet',
        '--prune',
        '--update-shallow',
        '--',
        source,
        '+refs/heads/*:refs/heads/*',
      ).catch((error: unknown) => (failure = messageOf(error)));
    }
    signal.throwIfAborted();
    if (!(await hasCommit()))
      throw new ForemanError('not_found', `Commit ${commit} is on no branch of ${name}. ${failure}`);
  }
}
