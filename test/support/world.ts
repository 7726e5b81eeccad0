// One user's machine in miniature: a temporary home, an empty environment, the real Harness and a scripted model.
import { mkdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { dshBin } from '../../scripts/harness-wheel.ts';
import { root } from '../../scripts/shell.mjs';
import { makeScratch, removeScratch, writeFiles } from './scratch.ts';
import { startScriptedModel } from './scripted-model.ts';

export const cliPath = join(root, 'dist', 'cli.js');
export const clientBin = (name) => join(root, 'test', 'clients', 'node_modules', '.bin', name);

function systemEnvironment(home) {
  const node = dirname(process.execPath);
  if (process.platform !== 'win32') return { HOME: home, PATH: [node, '/usr/bin', '/bin'].join(delimiter) };
  const { SystemRoot, PATHEXT, TEMP, PATH, ProgramFiles } = process.env;
  const appData = { APPDATA: join(home, 'AppData', 'Roaming'), LOCALAPPDATA: join(home, 'AppData', 'Local') };
  return { SystemRoot, PATHEXT, TEMP, ProgramFiles, PATH, HOME: home, USERPROFILE: home, ...appData };
}

export async function createWorld(extraEnv = {}) {
  const scratch = makeScratch();
  const home = join(scratch, 'home');
  mkdirSync(home);
  const model = await startScriptedModel();
  const env = {
    ...systemEnvironment(home),
    LANG: 'C.UTF-8',
    DSH_BIN: dshBin,
    DSH_HOME: join(home, '.dsh'),
    DSH_TELEMETRY_DISABLED: '1',
    DSH_FOREMAN_AUTO_REGISTER: '0',
    DEEPSEEK_API_KEY: 'sk-made-up-for-tests',
    DEEPSEEK_BASE_URL: model.url,
    ...extraEnv,
  };
  const cleanups = [];
  let projects = 0;

  /** Starts any program in this world. Options are execa's; `env` adds to the world's. */
  const exec = (program, args, options = {}) =>
    execa(program, args, {
      cwd: scratch,
      reject: false,
      ...(options.input === undefined && { stdin: 'ignore' }),
      ...options,
      extendEnv: false,
      env: { ...env, ...options.env },
    });
  const cli = (args, options) => exec(process.execPath, [cliPath, ...args], options);

  return {
    scratch,
    home,
    foremanHome: join(home, '.dsh-foreman'),
    env,
    model,
    exec,
    cli,
    /** Runs a command with `--json` and returns what it printed. */
    async json(args, options) {
      const { stdout, stderr } = await cli([...args, '--json'], options);
      if (stdout === '') throw new Error(`dsh-foreman ${args.join(' ')} printed nothing: ${stderr}`);
      return JSON.parse(stdout);
    },
    project: (files = {}) => writeFiles(join(scratch, `project-${++projects}`), files),
    onClose: (cleanup) => void cleanups.push(cleanup),
    async close() {
      for (const cleanup of cleanups.toReversed()) await cleanup();
      await cli(['daemon', 'stop']);
      model.close();
      removeScratch(scratch);
    },
  };
}
