import { posix } from 'node:path';
import { MAKEFILES, makeDefinitions, packageScripts, readJsonObject } from './manifests.ts';
import type { FolderView } from './types.ts';

export interface DiscoveredCheck {
  command: string;
  /** Relative to the run's folder; empty for the folder itself. */
  directory: string;
}

const IS_WINDOWS = process.platform === 'win32';

interface Project {
  has: (directory: string, name: string) => boolean;
  read: (directory: string, name: string) => Promise<string | undefined>;
  /** The folders that have a Python test file somewhere below them. */
  withPythonTests: Set<string>;
}

interface Ecosystem {
  /** The files that are its own. A file that no ecosystem owns may matter to any. */
  owns: RegExp;
  command(project: Project, directory: string): Promise<string | undefined> | string | undefined;
}

const parentOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf('/')));
const selfAndAbove = (directory: string): string[] =>
  directory === '' ? [''] : [directory, ...selfAndAbove(parentOf(directory))];

const LOCKFILES = Object.entries({
  'pnpm-lock.yaml': 'pnpm',
  'pnpm-workspace.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
  'package-lock.json': 'npm',
});

async function packageManager({ has, read }: Project, directory: string): Promise<string> {
  for (const folder of selfAndAbove(directory)) {
    const declared = readJsonObject(await read(folder, 'package.json')).packageManager;
    const named = typeof declared === 'string' ? /^(npm|pnpm|yarn|bun)@/.exec(declared)?.[1] : undefined;
    const manager = named ?? LOCKFILES.find(([name]) => has(folder, name))?.[1];
    if (manager) return manager;
  }
  return 'npm';
}

async function nodeCommand(project: Project, directory: string): Promise<string | undefined> {
  const script = packageScripts(await project.read(directory, 'package.json')).get('test');
  // A script that watches never ends.
  if (script === undefined || /--watch(?:All)?(?:\s|$)/.test(script)) return undefined;
  const manager = await packageManager(project, directory);
  // `bun test` is Bun's own runner, not the script. PowerShell's default policy refuses the others' .ps1 shims.
  return manager === 'bun'
    ? 'bun run test'
    : `${manager}${IS_WINDOWS && manager === 'npm' ? '.cmd' : ''} test`;
}

const PYTHON_PROJECT_FILES = [
  'pytest.ini',
  'pyproject.toml',
  'setup.cfg',
  'setup.py',
  'tox.ini',
  'requirements.txt',
];

function pythonCommand({ has, withPythonTests }: Project, directory: string): string | undefined {
  const isProject = directory === '' || PYTHON_PROJECT_FILES.some((name) => has(directory, name));
  if (!isProject || !withPythonTests.has(directory)) return undefined;
  const locked = (name: string) => selfAndAbove(directory).some((folder) => has(folder, name));
  if (locked('uv.lock')) return 'uv run --no-sync python -m pytest';
  if (locked('poetry.lock')) return 'poetry run python -m pytest';
  // Snapshots leave out virtual environments, so only the shell can tell whether there is one.
  return IS_WINDOWS
    ? String.raw`& $(if (Test-Path .venv) { '.venv\Scripts\python' } else { 'python' }) -m pytest`
    : 'PATH=".venv/bin:venv/bin:$PATH" python3 -m pytest';
}

async function makeCommand({ read }: Project, directory: string): Promise<string | undefined> {
  const texts = await Promise.all(MAKEFILES.map((name) => read(directory, name)));
  const definitions = makeDefinitions(texts.find(Boolean));
  const target = ['test', 'tests', 'check'].find((name) => definitions.has(name));
  return target && `make ${target}`;
}

const ECOSYSTEMS: Ecosystem[] = [
  { owns: /\.(?:[cm]?[jt]sx?|vue|svelte)$|(?:^|\/)package(?:-lock)?\.json$/, command: nodeCommand },
  { owns: /\.pyi?$|(?:^|\/)pyproject\.toml$/, command: pythonCommand },
  {
    owns: /\.rs$|(?:^|\/)Cargo\.(?:toml|lock)$/,
    command: ({ has }, directory) => (has(directory, 'Cargo.toml') ? 'cargo test' : undefined),
  },
  {
    owns: /\.go$|(?:^|\/)go\.(?:mod|sum)$/,
    command: ({ has }, directory) => (has(directory, 'go.mod') ? 'go test ./...' : undefined),
  },
];

async function openProject(view: FolderView): Promise<Project> {
  const paths = new Set(await view.paths());
  const has = (directory: string, name: string) => paths.has(posix.join(directory, name));
  const pythonTests = [...paths].filter((path) => /(?:^|\/)(?:test_[^/]*|[^/]*_test)\.py$/.test(path));
  return {
    has,
    read: async (directory, name) =>
      has(directory, name) ? view.readText(posix.join(directory, name)) : undefined,
    withPythonTests: new Set(pythonTests.flatMap((path) => selfAndAbove(parentOf(path)))),
  };
}

/** The test commands of the packages that hold the changed files, the most changed first. */
export async function discoverChecks(before: FolderView, changedPaths: string[]): Promise<DiscoveredCheck[]> {
  const project = await openProject(before);
  const known = new Map<string, DiscoveredCheck[]>();

  async function nearest(directory: string, owner: Ecosystem | undefined): Promise<DiscoveredCheck[]> {
    const key = `${owner?.owns.source}\0${directory}`;
    const cached = known.get(key);
    if (cached) return cached;
    const own = await Promise.all(
      (owner ? [owner] : ECOSYSTEMS).map(async (each) => each.command(project, directory)),
    );
    const commands = own.some(Boolean) ? own : [await makeCommand(project, directory)];
    let checks = commands.flatMap((command) => (command ? [{ command, directory }] : []));
    if (checks.length === 0 && directory !== '') checks = await nearest(parentOf(directory), owner);
    known.set(key, checks);
    return checks;
  }

  const found: DiscoveredCheck[] = [];
  for (const path of changedPaths) {
    const owner = ECOSYSTEMS.find(({ owns }) => owns.test(path));
    const own = await nearest(parentOf(path), owner);
    // A helper script in one language is often tested from another.
    found.push(...(own.length > 0 ? own : await nearest(parentOf(path), undefined)));
  }
  return [...Map.groupBy(found, ({ command, directory }) => `${command}\0${directory}`).values()]
    .sort((a, b) => b.length - a.length)
    .flatMap((same) => same.slice(0, 1));
}
