// Entry of every npm script. Plain JavaScript, because it must start on a Node that is too old for the project.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { ensurePackages, fail, root, run, toolsDir } from './shell.mjs';

const [task, ...args] = process.argv.slice(2);
const tool = (path, ...toolArgs) => run(process.execPath, [join(root, 'node_modules', path), ...toolArgs]);
const script = (path, ...scriptArgs) => run(process.execPath, [join(root, path), ...scriptArgs]);
const build = () => tool('tsdown/dist/run.mjs', '--log-level', 'warn');

function check() {
  tool('oxfmt/bin/oxfmt', '--check');
  tool('oxlint/bin/oxlint', '--type-aware', '--deny-warnings', 'src');
  tool('oxlint/bin/oxlint', '--deny-warnings', '--ignore-pattern', 'src');
  tool('typescript/bin/tsc');
  tool('knip/bin/knip.js', '--no-progress');
  script('scripts/generate-docs.ts', '--check');
}

function installTestTools() {
  ensurePackages(join(root, 'test', 'clients'));
  script('scripts/install-harness.ts');
  script('scripts/install-programs.ts');
}

/** `npm install -g GIT_URL` links its temporary clone in the package's place, and then deletes the clone. */
function unlinkTemporaryClone() {
  const { npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: isInnerInstall } = process.env;
  if (!prefix || isInnerInstall || !basename(root).startsWith('git-clone')) return;
  const place = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'dsh-foreman');
  if (!existsSync(place) || realpathSync(place) !== realpathSync(root)) return;
  unlinkSync(place);
  mkdirSync(place);
}

const tasks = {
  prepare() {
    build();
    unlinkTemporaryClone();
  },
  build,
  check,
  format: () => tool('oxfmt/bin/oxfmt'),
  docs: () => script('scripts/generate-docs.ts'),
  start() {
    build();
    script('scripts/install-harness.ts');
    script('scripts/install-programs.ts', 'bubblewrap');
    script('scripts/demo.ts');
  },
  test() {
    if (args.length === 0) check();
    build();
    installTestTools();
    tool('vitest/vitest.mjs', 'run', ...args);
  },
  bench() {
    build();
    installTestTools();
    script('bench/index.ts', ...args);
  },
};

function installNode() {
  const prefix = join(toolsDir, 'node');
  const node = join(prefix, process.platform === 'win32' ? 'node.exe' : 'bin/node');
  if (existsSync(node)) return node;
  const missing = () =>
    fail(
      `dsh-foreman needs Node 22.19 or 24 and later, and this is ${process.version}: get it from nodejs.org.`,
    );
  run('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'nodejs=24'], { missing });
  return node;
}

const [major, minor] = process.versions.node.split('.').map(Number);
if (major >= 24 || (major === 22 && minor >= 19)) {
  // npm has just installed the packages when it runs `prepare`.
  if (task !== 'prepare' || !existsSync(join(root, 'node_modules'))) ensurePackages(root, '--ignore-scripts');
  tasks[task]();
} else {
  const node = installNode();
  process.env.PATH = dirname(node) + delimiter + process.env.PATH;
  run(node, process.argv.slice(1));
}
