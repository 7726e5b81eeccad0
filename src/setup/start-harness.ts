import { execa } from 'execa';
import { findDsh } from '../harness/find-dsh.ts';
import type { LocalContext } from '../operations/operation.ts';
import { ForemanError } from '../shared/errors.ts';
import { providerEnvironment, readProvider } from './provider.ts';

/** Runs dsh in the foreground. It gets only what would travel to the daemon, so no other agent's keys reach it. */
export async function startHarness(
  { profile = 'web', args }: { profile?: string; args: string[] },
  { home, caller, signal }: LocalContext,
): Promise<{ exit_code: number }> {
  const dsh = findDsh(caller.env);
  const passed = ['TERM', 'DISPLAY', 'WAYLAND_DISPLAY', ...(readProvider(home)?.passEnv ?? [])];
  const { exitCode, isTerminated, originalMessage } = await execa(
    dsh.program,
    [...dsh.args, '--profile', profile, ...args],
    {
      env: {
        ...caller.env,
        ...Object.fromEntries(passed.map((name) => [name, process.env[name]])),
        ...providerEnvironment(home, profile),
      },
      extendEnv: false,
      stdio: 'inherit',
      windowsHide: false,
      cancelSignal: signal,
      reject: false,
    },
  );
  if (exitCode !== undefined || isTerminated) return { exit_code: exitCode ?? 1 };
  throw new ForemanError(
    'unavailable',
    `${dsh.program} could not be started: ${originalMessage}. Check DSH_BIN.`,
  );
}
