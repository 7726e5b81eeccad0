// The links from the daemon to the model.
import { mkdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { findDsh } from '../../harness/find-dsh.ts';
import { chooseModel } from '../../harness/models.ts';
import { sandboxFix } from '../../harness/sandbox-fix.ts';
import { daemonStatus } from '../../operations/daemon.ts';
import { send } from '../../operations/delegate.ts';
import { probeHarness, type Finding } from '../../operations/doctor.ts';
import { formatDuration, MINUTE } from '../../shared/duration.ts';
import { messageOf } from '../../shared/errors.ts';
import { VERSION } from '../../shared/version.ts';
import { isNewer } from '../installed.ts';
import { missing, ok, warn, type DoctorContext } from './findings.ts';

const OLDEST_HARNESS = '0.2.1-rc.2';
const UPDATE_HARNESS = `Update Harness to ${OLDEST_HARNESS} or later, or point DSH_BIN at one.`;
/** Harness ships these switched off, so lacking them is no fault. */
const OPTIONAL_CAPABILITIES = ['teams'];

export async function checkDsh({
  call,
}: DoctorContext): Promise<{ finding: Finding; bin?: string; version?: string }> {
  try {
    const { program, args } = findDsh(call.caller.env);
    const options = {
      env: call.caller.env,
      extendEnv: false,
      stdin: 'ignore',
      timeout: MINUTE,
      reject: false,
    } as const;
    const { stdout, failed } = await execa(program, [...args, '--version'], options);
    const version = failed ? undefined : /\d+\.\d+\.\d+\S*/.exec(stdout)?.[0];
    const bin = args[0] ?? program;
    if (version === undefined)
      return { bin, finding: missing('dsh', `${bin} does not tell its version.`, UPDATE_HARNESS) };
    const finding = isNewer(OLDEST_HARNESS, version)
      ? missing('dsh', `Harness ${version} at ${bin} is too old.`, UPDATE_HARNESS)
      : ok('dsh', `Harness ${version} at ${bin}`);
    return { finding, bin, version };
  } catch (error) {
    return { finding: missing('dsh', 'There is no dsh to start.', messageOf(error)) };
  }
}

/** Starts the daemon, and the windowless host unless a Harness is open. */
export async function checkHost({ call, machine, command }: DoctorContext): Promise<Finding[]> {
  const host = await call.call(probeHarness, {}).catch(messageOf);
  if (typeof host === 'string')
    return [missing('host', host, `Deal with that, run ${command('daemon', 'stop')} and check again.`)];

  const lacking = host.missing.filter((name) => !OPTIONAL_CAPABILITIES.includes(name));
  const which = host.backend === 'host' ? 'The open Harness' : 'The windowless Harness';
  const signIn = () => {
    try {
      const { provider, model } = chooseModel(host.catalog, host.catalog.default, {}, call.caller.env);
      return ok('key', `Harness has a key or a sign-in, and will use ${provider}/${model}`);
    } catch (error) {
      return warn('key', 'No task can run yet.', messageOf(error));
    }
  };
  return [
    lacking.length === 0
      ? ok('host', `${which} has every capability that we use`)
      : warn(
          'host',
          `${which} lacks: ${lacking.join(', ')}.`,
          'Switch those parts of Harness on, or update dsh-foreman to a version that knows this Harness.',
        ),
    host.sandboxProblem === null
      ? ok('sandbox', "Harness's sandbox works")
      : missing(
          'sandbox',
          `Harness has no sandbox, so no command or check can run: ${host.sandboxProblem}`,
          sandboxFix(machine.platform),
        ),
    signIn(),
  ];
}

export async function checkDaemon({ call, command }: DoctorContext): Promise<Finding[]> {
  const status = await call.call(daemonStatus, {}).catch(messageOf);
  if (typeof status === 'string')
    return [missing('daemon', status, `Run ${command('daemon', 'stop')} and check again.`)];
  if (!status.running) return [ok('daemon', 'The daemon is not running; it starts when it is needed')];
  const { version, pid, hosts } = status;
  const mismatches = hosts
    .filter(({ plugin_version }) => plugin_version !== version)
    .map(({ profile, plugin_version }) =>
      warn(
        `version:${profile}`,
        `The plugin in profile ${profile} is ${plugin_version}, and the daemon ${version}.`,
        isNewer(version, plugin_version)
          ? `Restart Harness. If you added the plugin yourself, first remove it and add dsh-foreman@${version}.`
          : 'Let the active runs end; the newer version then takes over.',
      ),
    );
  const olderFix = isNewer(version, VERSION)
    ? `Update this command to ${version}.`
    : 'Let the active runs end; the newer version then takes over.';
  const daemon =
    version === VERSION
      ? ok('daemon', `The daemon is running: version ${version}, pid ${pid}`)
      : warn('daemon', `The daemon is ${version}, and this command ${VERSION}.`, olderFix);
  return [daemon, ...mismatches];
}

export async function checkLive({ call }: DoctorContext): Promise<Finding> {
  // Always the same folder, so that Harness gains one workspace and not one for each check.
  const cwd = join(tmpdir(), `dsh-foreman-doctor-${process.getuid?.() ?? 'user'}`);
  const fix = "Check the key, the balance and the provider's address.";
  try {
    rmSync(cwd, { recursive: true, force: true });
    mkdirSync(cwd, 0o700);
    const message = 'Reply with the one word "ready". Use no tool.';
    const run = await call.call(send, {
      message,
      cwd,
      title: 'dsh-foreman doctor',
      read_only: true,
      review: false,
      timeout: '3m',
    });
    return run.state === 'completed'
      ? ok('live', `A real turn completed in ${formatDuration(run.duration_ms)}`)
      : missing('live', `A real turn ended as ${run.state}: ${run.error ?? run.reason}`, fix);
  } catch (error) {
    return missing('live', `A real turn could not start: ${messageOf(error)}`, fix);
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
