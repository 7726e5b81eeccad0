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

// What the user has downloaded stays usable, offline too: Go reads it as a proxy, and Cargo through links.
const BASH_SEED = [
  'go_downloads="${GOMODCACHE:-${GOPATH:-$HOME/go}/pkg/mod}/cache/download"',
  'if [ -d "$go_downloads" ] && command -v go >/dev/null; then export GOPROXY="file://$go_downloads,$(GOTOOLCHAIN=local go env GOPROXY)"; fi',
  'export GOFLAGS="$GOFLAGS -modcacherw" COREPACK_HOME="${XDG_CACHE_HOME:-$HOME/.cache}/node/corepack"',
  '[ -d "$COREPACK_HOME" ] || unset COREPACK_HOME',
];
const BASH_SEED_CARGO = [
  'own="${CARGO_HOME:-$HOME/.cargo}"',
  'mkdir -p "$cache/cargo/registry/cache" "$cache/cargo/git"',
  'for name in bin config config.toml; do [ -e "$own/$name" ] && ln -s "$own/$name" "$cache/cargo/"; done',
  'for name in registry/index git/db; do cp -Rn "$own/$name" "$cache/cargo/${name%/*}/"; done',
  'for registry in "$own"/registry/cache/*/; do [ -d "$registry" ] && (cd "$cache/cargo/registry/cache" && mkdir -p "$(basename "$registry")" && find "$registry" -name "*.crate" -exec sh -c \'ln -s "$@" "$0"\' "$(basename "$registry")" {} +); done',
];

function bashScript(usesCargo: boolean): string {
  const exports = Object.entries(CACHES).map(([name, folder]) => `${name}="$cache/${folder}"`);
  return [
    'cache="/tmp/dsh-foreman-cache-$UID"',
    `{ ${[...BASH_SEED, ...(usesCargo ? BASH_SEED_CARGO : [])].join('; ')}; } 2>/dev/null`,
    `export ${exports.join(' ')}`,
    'exec "$BASH" -c "$DSH_FOREMAN_CHECK" bash',
  ].join('\n');
}

function powershellScript(command: string): string {
  const exports = Object.entries(CACHES).map(
    ([name, folder]) => `$env:${name} = "$env:TEMP\\dsh-foreman-cache\\${folder}"`,
  );
  // Left alone, PowerShell exits 1 for every failure.
  return `${exports.join('; ')}\n${command}\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }`;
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
    NO_COLOR: '1',
    TERM: 'dumb',
    PAGER: 'cat',
    GIT_PAGER: 'cat',
  };
  if (options.shell === 'pwsh') return { script: powershellScript(command), env };
  // On Linux the sandbox opens /tmp, whatever TMPDIR says.
  const temp: Record<string, string> = options.platform === 'linux' ? { TMPDIR: '/tmp' } : {};
  return { script: bashScript(options.usesCargo), env: { ...env, ...temp, DSH_FOREMAN_CHECK: command } };
}
