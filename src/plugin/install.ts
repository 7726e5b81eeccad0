// Makes adding the plugin the whole install. The CLI does the work, in a process of its own.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import type { SetupReport } from '../operations/setup.ts';
import { isNewer, runningApp } from '../setup/installed.ts';
import type { Runtime } from '../setup/launch.ts';
import { thisMachine } from '../setup/machine.ts';
import { readNotice, writeNotice, type Notice } from '../setup/notice.ts';
import { findRuntime } from '../setup/runtime.ts';
import { codeOf, ForemanError, messageOf } from '../shared/errors.ts';
import { connectToDaemon } from '../shared/handshake.ts';
import { foremanHome } from '../shared/home.ts';
import { VERSION } from '../shared/version.ts';
import { usersEnvironment } from './environment.ts';
import type { Context } from './harness-api.ts';

let runtime: Runtime | undefined;
let installation: Promise<unknown> = Promise.resolve();

/** Resolves when this start's notice, if there is one, has been written. */
export const whenInstalled = (): Promise<unknown> => installation;

/** Runs one of our commands and returns what it printed with `--json`. */
export async function runCommand<Output>(
  ctx: Context,
  args: string[],
  signal?: AbortSignal,
): Promise<Output | { ok: false; error: string }> {
  const machine = { ...thisMachine(), env: usersEnvironment(ctx) };
  runtime ??= await findRuntime(machine);
  if (!runtime)
    throw new ForemanError(
      'unavailable',
      'No Node 22.19 or 24 and later was found, so nothing was registered. Get it from nodejs.org, then restart Harness.',
    );
  const { command, env } = runtime;
  const cli = [join(runningApp().folder, 'dist', 'cli.js'), ...args, '--json'];
  const options = { cwd: machine.userHome, env: { ...machine.env, ...env }, windowsHide: true, signal };
  const printed = await new Promise<string>((resolve, reject) => {
    execFile(command, cli, options, (error, stdout) =>
      error && stdout === '' ? reject(error) : resolve(stdout),
    );
  });
  return JSON.parse(printed);
}

async function register(ctx: Context, signal: AbortSignal): Promise<Omit<Notice, 'at'> | undefined> {
  const report = await runCommand<SetupReport>(ctx, ['setup', '--auto', '--yes'], signal);
  if ('error' in report) return { outcome: 'failed', clients: [], problems: [report.error] };
  const problems = report.steps.flatMap(({ status, detail }) => (status === 'failed' && detail) || []);
  const done = report.steps.filter(({ status }) => status === 'done');
  if (done.length === 0 && problems.length === 0) return undefined;
  const clients = done.flatMap(({ client, title }) => (client ? [title] : []));
  // With no client touched, a newer version has been copied, and the daemon tells of that when it gives way.
  const wasInstalled = readNotice(foremanHome())?.problems.length === 0;
  if (clients.length === 0 && problems.length === 0 && wasInstalled) return undefined;
  return {
    outcome: problems.length > 0 ? 'failed' : 'registered',
    clients,
    problems,
    command: report.command,
  };
}

async function ensureDaemon(ctx: Context, signal: AbortSignal): Promise<void> {
  const daemon = await connectToDaemon(foremanHome());
  daemon?.link.close();
  if (daemon && !isNewer(VERSION, daemon.version)) return;
  const started = await runCommand<object>(ctx, ['daemon', 'start'], signal);
  if ('error' in started) throw new Error(started.error);
}

async function install(ctx: Context, signal: AbortSignal): Promise<void> {
  const tell = (news: Omit<Notice, 'at'> | undefined) => {
    if (!news) return;
    for (const problem of news.problems) ctx.logger.warn(`dsh-foreman: ${problem}`);
    writeNotice(foremanHome(), news);
  };
  try {
    if (process.env.DSH_FOREMAN_AUTO_REGISTER !== '0') tell(await register(ctx, signal));
    await ensureDaemon(ctx, signal);
  } catch (error) {
    const outcome = codeOf(error) === 'unavailable' ? 'no_runtime' : 'failed';
    if (!signal.aborted) tell({ outcome, clients: [], problems: [messageOf(error)] });
  }
}

/** For the user's own Harness only: the windowless host has a daemon already, and registers nothing. */
export function installFromHarness(ctx: Context): Promise<void> {
  const unloaded = new AbortController();
  ctx.effect(() => () => unloaded.abort());
  const work = install(ctx, unloaded.signal);
  installation = Promise.allSettled([work]);
  return work;
}
