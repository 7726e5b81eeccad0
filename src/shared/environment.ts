import { MINUTE, SECOND } from './duration.ts';
import type { Environment } from './home.ts';

const SYSTEM =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|ELECTRON_RUN_AS_NODE)$/i;
const WINDOWS =
  /^(SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|TEMP|TMP|USERPROFILE|USERNAME|HOMEDRIVE|HOMEPATH|(LOCAL)?APPDATA|PROGRAM(DATA|FILES|FILES\(X86\))|PSMODULEPATH)$/i;
const TOOLCHAINS =
  /^(JAVA_HOME|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH|PYENV_(ROOT|VERSION)|GO(ROOT|PATH|MODCACHE|PROXY|PRIVATE|FLAGS|TOOLCHAIN)|CARGO_HOME|RUSTUP_(HOME|TOOLCHAIN)|NVM_DIR|DOTNET_ROOT|ANDROID_HOME)$/i;
const PER_PROJECT =
  /^(VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH|PYENV_VERSION|GO(FLAGS|TOOLCHAIN)|RUSTUP_TOOLCHAIN)$/i;
const AGENTS =
  /^(DSH_\w+|DSHX_DSH_BIN|DEEPSEEK_\w+|CODEX_HOME|CLAUDE_CONFIG_DIR|DOUBAO\w+|CDP_(PORT|MATCH))$/i;
// These mark a process as a worker's, and must not spread to the daemon or to Harness.
const WORKER_MARKS = /^DSH_(SESSION_ID|SHELL|WEB_URL|PROFILE\w*|FOREMAN_(SESSION|DEPTH|WINDOWLESS))$/i;

function pick(env: Environment, wanted: (name: string) => boolean): Record<string, string> {
  const picked: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    // Windows spells it `Path`.
    if (value && wanted(name)) picked[name.toUpperCase() === 'PATH' ? 'PATH' : name] = value;
  }
  return picked;
}

/** The part of a caller's environment that travels to the daemon. A client's own keys stay behind. */
export const travellingEnvironment = (env: Environment = process.env): Record<string, string> =>
  pick(
    env,
    (name) =>
      [SYSTEM, WINDOWS, TOOLCHAINS, AGENTS].some((kind) => kind.test(name)) && !WORKER_MARKS.test(name),
  );

/** What a check takes from the caller: where its tools are, and nothing secret. */
export const toolchainEnvironment = (env: Environment): Record<string, string> =>
  pick(env, (name) => name === 'PATH' || TOOLCHAINS.test(name));

/** For a process that serves every caller: without what chooses one project's interpreter, packages or flags. */
export const sharedEnvironment = (env: Environment): Record<string, string> =>
  pick(env, (name) => !PER_PROJECT.test(name));

export const delegationDepth = (env: Environment = process.env): number => Number(env.DSH_FOREMAN_DEPTH) || 0;

/** How long the daemon, or a windowless host without a daemon, stays with nothing to do. */
export const idleLimitMs = (env: Environment = process.env): number =>
  Number(env.DSH_FOREMAN_IDLE_S) * SECOND || 15 * MINUTE;
