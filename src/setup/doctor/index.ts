import { join } from 'node:path';
import type { Finding } from '../../operations/doctor.ts';
import type { LocalContext } from '../../operations/operation.ts';
import { setupContext } from '../context.ts';
import { runningApp } from '../installed.ts';
import { commandLine } from '../launch.ts';
import { checkClients, checkCompetitors, checkProfiles, checkProvider } from './clients.ts';
import { ok, type DoctorContext } from './findings.ts';
import { checkDaemon, checkDsh, checkHost, checkLive } from './harness.ts';
import { checkTwoWay } from './two-way.ts';

/** The keys before `findings` are dshx's. */
export interface DoctorReport {
  ok: boolean;
  exit_code: number;
  node_version: string;
  node_supported: boolean;
  dsh_available: boolean;
  dsh_version: string | null;
  dsh_bin: string | null;
  /** Also true for a sign-in, a key saved in Harness or another provider. */
  api_key_present: boolean;
  base_url_present: boolean;
  cwd: string;
  error: string | null;
  findings: Finding[];
}

export async function runDoctor(call: LocalContext, live = false): Promise<DoctorReport> {
  const base = setupContext(call, {});
  // This copy, since the stable one may be what is missing.
  const thisCopy = { ...base.launch, args: [join(runningApp().folder, 'dist', 'cli.js')] };
  const context: DoctorContext = {
    ...base,
    call,
    command: (...args) => commandLine(base.machine, thisCopy, ...args),
  };

  const [dsh, clients] = await Promise.all([checkDsh(context), checkClients(context)]);
  const host = dsh.finding.status === 'ok' ? await checkHost(context) : [];
  const findings = [
    // A Node that is too old stops the command before it gets here.
    ok('node', `Node ${process.versions.node} at ${process.execPath}`),
    dsh.finding,
    ...host,
    ...checkProvider(context),
    ...checkProfiles(context),
    ...(await checkDaemon(context)),
    ...clients,
    ...checkCompetitors(context),
    ...(await checkTwoWay(context)),
    ...(live ? [await checkLive(context)] : []),
  ];
  const fault = findings.find(({ status }) => status === 'missing');
  const { env, folder } = call.caller;
  return {
    ok: !fault,
    exit_code: fault ? 1 : 0,
    node_version: process.versions.node,
    node_supported: true,
    dsh_available: dsh.version !== undefined,
    dsh_version: dsh.version ?? null,
    dsh_bin: dsh.bin ?? null,
    api_key_present:
      'DEEPSEEK_API_KEY' in env || host.some(({ id, status }) => id === 'key' && status === 'ok'),
    base_url_present: 'DEEPSEEK_BASE_URL' in env,
    cwd: folder,
    error: fault?.message ?? null,
    findings,
  };
}
