import { basename, join, relative, sep } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { pathBytes } from './names.ts';
import { hashOf, type Objects, type Work } from './objects.ts';
import { identityOf, isSettled, statOf } from './read.ts';
import {
  readSmallText,
  type Repository,
  repositoryAround,
  repositoryAt,
  trackedPaths,
} from './repository.ts';

const DEPENDENCY_FOLDERS = ['node_modules', 'bower_components', '.pnpm-store', '.venv'];
export const CACHE_FOLDERS = [
  '__pycache__',
  '.pytest_cache',
  '.mypy_cache',
  '.ruff_cache',
  '.tox',
  '.nox',
  '.gradle',
  '.cache',
  '.parcel-cache',
  '.turbo',
];
const SKIPPED_BY_DEFAULT = [...DEPENDENCY_FOLDERS, ...CACHE_FOLDERS].map((name) => `${name}/`);

/** Names that source folders have too, each with the file that shows the folder to be a tool's. */
const SKIPPED_IF_MARKED = new Map([
  ['venv', 'pyvenv.cfg'],
  ['env', 'pyvenv.cfg'],
  ['target', 'CACHEDIR.TAG'],
]);

/** What one folder adds to the rules. */
export interface Layer {
  /** Relative to the innermost repository, or to the snapshot's folder if there is none. */
  patterns: string[];
  /** Present where a repository begins: the rules from further out end there, as in git. */
  repository?: {
    /** The object that lists its tracked paths. */
    tracked: string;
    /** The way from the repository's top to this folder. */
    prefix: string;
  };
}

/** Layers by folder. Here and below, a folder is '' or a relative path that ends in a slash. */
export type RuleBook = [folder: string, layer: Layer][];

/** The rules in force in one folder. */
export class Rules {
  /** Equal keys give equal answers in the same folder. */
  readonly key: string;
  readonly #objects: Objects;
  readonly #layer: Layer;
  readonly #outer: Rules | undefined;
  readonly #folder: string;
  #matcher: Ignore | undefined;
  #tracked: Buffer | undefined;

  constructor(objects: Objects, folder: string, layer: Layer, outer?: Rules) {
    this.#objects = objects;
    this.#folder = folder;
    this.#layer = layer;
    this.#outer = layer.repository ? undefined : outer;
    this.key = hashOf(JSON.stringify([this.#outer?.key ?? SKIPPED_BY_DEFAULT, folder, layer]));
  }

  /** A path as the patterns and git's index spell it. */
  locate(path: string): string {
    if (this.#outer) return this.#outer.locate(path);
    return (this.#layer.repository?.prefix ?? '') + path.slice(this.#folder.length);
  }

  /** A test to use for one folder's entries and then drop, since a matcher remembers every path that it has seen. */
  matcher(): (path: string) => boolean {
    const matcher = newMatcher().add(this.#compiled());
    return (path) => matcher.ignores(this.locate(path));
  }

  /** Whether git tracks this file, or anything in this folder. Such a path counts even if a pattern matches it. */
  tracks(path: string): boolean {
    if (this.#outer) return this.#outer.tracks(path);
    if (!this.#layer.repository) return false;
    const list = (this.#tracked ??= this.#objects.require(this.#layer.repository.tracked));
    const located = this.locate(path);
    const asFile = hasEntryStarting(list, pathBytes(`${located.replace(/\/$/, '')}\0`));
    return asFile || (path.endsWith('/') && hasEntryStarting(list, pathBytes(located)));
  }

  /** Whether the folder at `path` is an environment or a build cache that its name alone does not give away. */
  isToolFolder(folder: string, path: string): boolean {
    const marker = SKIPPED_IF_MARKED.get(basename(folder));
    return marker !== undefined && statOf(join(path, marker)) !== undefined && !this.tracks(folder);
  }

  #compiled(): Ignore {
    return (this.#matcher ??= newMatcher()
      .add(this.#outer ? this.#outer.#compiled() : SKIPPED_BY_DEFAULT)
      .add(this.#layer.patterns));
  }
}

const newMatcher = (): Ignore =>
  ignore({ ignorecase: process.platform !== 'linux', allowRelativePaths: true });

/** Binary search in sorted entries that each end in a zero byte. */
function hasEntryStarting(list: Buffer, prefix: Buffer): boolean {
  let low = 0;
  let high = list.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    const start = middle === 0 ? 0 : list.lastIndexOf(0, middle - 1) + 1;
    const order = prefix.compare(list, start, Math.min(list.length, start + prefix.length));
    if (order === 0) return true;
    if (order < 0) high = start;
    else low = list.indexOf(0, start) + 1;
  }
  return false;
}

/** An ignore file's patterns, rewritten to hold from the repository's top. */
function readPatterns(file: string, folder: string): string[] {
  const literal = folder.replaceAll(/[\\*?[\]]/g, '\\$&');
  return readSmallText(file)
    .split(/\r?\n/)
    .filter((line) => line.trim() !== '' && !line.startsWith('#'))
    .map((line) => {
      if (folder === '') return line;
      const negation = line.startsWith('!') ? '!' : '';
      const pattern = line.slice(negation.length);
      const anchored = pattern.trimEnd().slice(0, -1).includes('/');
      return `${negation}/${literal}${anchored ? pattern.replace(/^\//, '') : `**/${pattern}`}`;
    });
}

/** Reads the rules as they stand on disk. */
export class RuleReader {
  readonly #objects: Objects;
  readonly #indexes = new Map<string, { identity: string; tracked: string }>();

  constructor(objects: Objects) {
    this.#objects = objects;
  }

  /** Call after objects have been deleted. */
  forget(): void {
    this.#indexes.clear();
  }

  /** The layer of the snapshot's own folder, with what it inherits from a repository around it. */
  *top(root: string): Work<Layer> {
    const repository = repositoryAround(root);
    if (repository) {
      const layer = yield* this.#enter(
        repository,
        relative(repository.root, root).split(sep).filter(Boolean),
      );
      // A repository that ignores the folder, such as one of dotfiles in the home, has no say inside it.
      const { prefix } = layer.repository;
      if (prefix === '' || !newMatcher().add(layer.patterns).ignores(prefix)) return layer;
    }
    return { patterns: readPatterns(join(root, '.gitignore'), '') };
  }

  *below(path: string, folder: string, names: string[], outer: Rules): Work<Layer | undefined> {
    const repository = names.includes('.git') ? repositoryAt(path) : undefined;
    if (repository) return yield* this.#enter(repository, []);
    if (!names.includes('.gitignore')) return undefined;
    return { patterns: readPatterns(join(path, '.gitignore'), outer.locate(folder)) };
  }

  *#enter(repository: Repository, steps: string[]): Work<Required<Layer>> {
    let patterns = readPatterns(join(repository.commonDir, 'info', 'exclude'), '');
    let prefix = '';
    for (const step of ['', ...steps]) {
      if (step) prefix += `${step}/`;
      patterns = patterns.concat(readPatterns(join(repository.root, prefix, '.gitignore'), prefix));
    }
    return { patterns, repository: { tracked: yield* this.#trackedList(repository), prefix } };
  }

  *#trackedList(repository: Repository): Work<string> {
    const now = Date.now();
    const stats = statOf(join(repository.gitDir, 'index'));
    const known = this.#indexes.get(repository.gitDir);
    if (stats && known?.identity === identityOf(stats)) return known.tracked;
    const paths = yield* trackedPaths(repository);
    const tracked = this.#objects.put(Buffer.from(`${paths.join('\0')}\0`, 'latin1'));
    if (stats && isSettled(stats, now)) {
      this.#indexes.set(repository.gitDir, { identity: identityOf(stats), tracked });
    }
    return tracked;
  }
}
