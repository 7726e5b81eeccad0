import { z } from 'zod';
import { formatDuration } from '../shared/duration.ts';
import { plural } from '../shared/text.ts';
import { VERSION } from '../shared/version.ts';
import type { HostInfo } from '../harness/host.ts';
import { operation } from './operation.ts';

type HostStatus = Pick<HostInfo, 'backend' | 'profile' | 'pid' | 'missing'> & {
  dsh_version: string | null;
  plugin_version: string;
};

export type DaemonStatus =
  | { running: false }
  | {
      running: true;
      pid: number;
      version: string;
      uptime_ms: number;
      memory_bytes: number;
      active_runs: number;
      hosts: HostStatus[];
    };

export const daemonStatus = operation({
  name: 'daemon_status',
  description: 'Show whether the daemon is running, and the Harness processes connected to it.',
  input: z.strictObject({}),
  effect: 'reads',
  commands: [{ name: 'daemon status' }],
  withoutDaemon: (): DaemonStatus => ({ running: false }),
  handle: (_input, { services: { runs, hosts } }): DaemonStatus => ({
    running: true,
    pid: process.pid,
    version: VERSION,
    uptime_ms: Math.round(process.uptime() * 1000),
    memory_bytes: process.memoryUsage.rss(),
    active_runs: runs.active().length,
    hosts: hosts
      .connected()
      .map(({ info: { backend, profile, pid, missing, dshVersion, pluginVersion } }) => ({
        backend,
        profile,
        pid,
        missing,
        dsh_version: dshVersion,
        plugin_version: pluginVersion,
      })),
  }),
  render: (status) =>
    status.running
      ? [
          `The daemon is running: pid ${status.pid}, version ${status.version}, up ${formatDuration(status.uptime_ms)}, ${plural(status.active_runs, 'active run')}.`,
          ...status.hosts.map(
            (host) =>
              `Harness ${host.dsh_version ?? ''} (${host.backend === 'host' ? `profile ${host.profile}` : 'windowless'}): pid ${host.pid}`,
          ),
        ].join('\n')
      : 'The daemon is not running. It starts when it is needed.',
});

export const requestShutdown = operation({
  name: 'daemon_shutdown',
  description: 'Have the daemon end its runs and children, and then exit.',
  input: z.strictObject({}),
  effect: 'destroys',
  withoutDaemon: (): { pid: number | null } => ({ pid: null }),
  async handle(_input, { services }) {
    await services.shutDown();
    return { pid: process.pid };
  },
});

export const daemonStop = operation({
  name: 'daemon_stop',
  description:
    'Stop the daemon and the windowless Harness. Unfinished runs become interrupted, and can be resumed.',
  input: z.strictObject({}),
  effect: 'destroys',
  commands: [{ name: 'daemon stop' }],
  async handleLocally(_input, { call, home }) {
    const { adoptOrphan } = await import('../daemon/client.ts');
    await adoptOrphan(home);
    const { pid } = await call(requestShutdown, {});
    if (pid !== null) await (await import('../harness/processes.ts')).untilExited(pid);
    return { stopped: pid !== null };
  },
  render: ({ stopped }) => (stopped ? 'The daemon has stopped.' : 'The daemon was not running.'),
});
