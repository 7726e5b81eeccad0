// A check's sandbox can write only its folder and the temp folder, so tools' caches are moved there.
// The script does it, inside the sandbox: the daemon must not write where a worker may have planted links.
import type { HostInfo } from '../harness/host.ts';
import { toolchainEnvironment } from '../shared/environment.ts';
import type { Environment } from '../shared/home.ts';

const CACHES = {
  npm_config_cache: 'npm',
  YARN_CACHE_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  GOCACHE: 'go-build',
  GOMODCACHE: 'go-mod',
  XDG_CACHE_HOME: 'xdg',
  CARGO_HOME: 'cargo',
};

// Tools that install programs in the user's cache folder would not find them in ours.
const INSTALLED_IN_CACHE = ['node/corepack', 'pypoetry/virtualenvs', 'ms-playwright', 'Cypress'];

// What the user has downloaded stays usable, offline too: Go reads it as a proxy, and Cargo through links.
const BASH_SEED = [
  'go_downloads="${GOMODCACHE:-${GOPATH:-$HOME/go}/pkg/mod}/cache/download"',
  'if [ -d "$go_downloads" ] && command -v go >/dev/null; then export GOPROXY="file://$go_downloads,$(GOTOOLCHAIN=local go env GOPROXY)"; fi',
  'export GOFLAGS="$GOFLAGS -modcacherw"',
  'own="${XDG_CACHE_HOME:-$HOME/.cache}"',
  `for name in ${INSTALLED_IN_CACHE.join(' ')}; do [ -d "$own/$name" ] && mkdir -p "$(dirname "$cache/xdg/$name")" && ln -s "$own/$name" "$(dirname "$cache/xdg/$name")/"; done`,
];
const BASH_SEED_CARGO = [
  'own="${CARGO_HOME:-$HOME/.cargo}"',
  'mkdir -p "$cache/cargo/registry/cache" "$cache/cargo/git"',
  'for name in bin config config.toml; do [ -e "$own/$name" ] && ln -s "$own/$name" "$cache/cargo/"; done',
  'for name in registry/index git/db; do cp -Rn "$own/$name" "$cache/cargo/${name%/*}/"; done',
  'for registry in "$own"/registry/cache/*/; do [ -d "$registry" ] && (cd "$cache/cargo/registry/cache" && mkdir -p "$(basename "$registry")" && find "$registry" -name "*.crate" -exec sh -c \'ln -s "$@" "$0"\' "$(basename "$registry")" {} +); done',
];

// Cargo's settings name the user's mirror.
const POWERSHELL_SEED = [
  '$cache = Join-Path ([IO.Path]::GetTempPath()) dsh-foreman-cache',
  '$own = if ($env:CARGO_HOME) { $env:CARGO_HOME } else { "$HOME/.cargo" }',
  `foreach ($name in 'config', 'config.toml') { if (Test-Path -LiteralPath "$own/$name") { Copy-Item -LiteralPath "$own/$name" (New-Item -Force -ItemType Directory "$cache/cargo" -ErrorAction Ignore).FullName -ErrorAction Ignore } }`,
];

// Such a pipeline would always pass. Others keep their last status: `bad-call | grep usage` means to.
const ENDS_IN_VIEWER = /(?<!\|)\|&?\s*(?:tail|tee|cat)\b[^|]*$/;

function bashScript(command: string, usesCargo: boolean): string {
  const exports = Object.entries(CACHES).map(([name, folder]) => `${name}="$cache/${folder}"`);
  return [
    'cache="/tmp/dsh-foreman-cache-$UID"',
    `{ ${[...BASH_SEED, ...(usesCargo ? BASH_SEED_CARGO : [])].join('; ')}; } 2>/dev/null`,
    `export ${exports.join(' ')}`,
    `exec "$BASH" ${ENDS_IN_VIEWER.test(command) ? '-o pipefail ' : ''}-c "$DSH_FOREMAN_CHECK" bash`,
  ].join('\n');
}

function powershellScript(command: string): string {
  const exports = Object.entries(CACHES).map(([name, folder]) => `$env:${name} = Join-Path $cache ${folder}`);
  // Left alone, PowerShell exits 1 for every failure, and 0 for a script or block whose last program failed.
  const exit = '$succeeded = $?; if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit [int](-not $succeeded)';
  return [[...POWERSHELL_SEED, ...exports].join('; '), command, exit].join('\n');
}

export interface CheckLaunch {
  script: string;
  env: Record<string, string>;
}

export function checkLaunch(
  command: string,
  options: { shell: HostInfo['shell']; platform: NodeJS.Platform; env: Environment; usesCargo: boolean },
): CheckLaunch {
  const env = {
    ...toolchainEnvironment(options.env),
    CI: '1',
    // Python would take its cached bytecode for current after an edit of the same size in the same second.
    PYTHONDONTWRITEBYTECODE: '1',
    NO_COLOR: '1',
    TERM: 'dumb',
    PAGER: 'cat',
    GIT_PAGER: 'cat',
  };
  if (options.shell === 'pwsh') return { script: powershellScript(command), env };
  // On Linux the sandbox opens /tmp, whatever TMPDIR says.
  const temp: Record<string, string> = options.platform === 'linux' ? { TMPDIR: '/tmp' } : {};
  return {
    script: bashScript(command, options.usesCargo),
    env: { ...env, ...temp, DSH_FOREMAN_CHECK: command },
  };
}
