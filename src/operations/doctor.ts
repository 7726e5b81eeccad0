import { z } from 'zod';
import { path } from '../shared/fields.ts';
import { operation } from './operation.ts';

export interface Finding {
  id: string;
  status: 'ok' | 'warn' | 'missing';
  message: string;
  fix?: string;
}

export const doctor = operation({
  name: 'doctor',
  description: 'Check each link from the clients to Harness, and print a fix for each problem.',
  input: z.strictObject({
    live: z.boolean().optional().describe('Also run one real turn of the model'),
    cwd: path.optional().describe('Check as if run in this folder'),
  }),
  effect: 'changes',
  commands: [{ name: 'doctor', flags: { cwd: '-C, --cwd <folder>' } }],
  async handleLocally({ live, cwd = '.' }, context) {
    const { callerPath, existingFolder } = await import('../runs/folders.ts');
    const caller = { ...context.caller, folder: existingFolder(callerPath(cwd, context.caller)) };
    return (await import('../setup/doctor/index.ts')).runDoctor({ ...context, caller }, live);
  },
  render: ({ findings }) =>
    findings
      .map(
        ({ status, message, fix }) =>
          `${`[${status}]`.padEnd(10)}${message}${fix ? `\n          fix: ${fix}` : ''}`,
      )
      .join('\n'),
  exitCode: ({ exit_code }) => exit_code,
});

export const probeHarness = operation({
  name: 'probe_harness',
  description: 'Ask the Harness that would take the next task what it can do.',
  input: z.strictObject({}),
  effect: 'changes',
  repeatable: true,
  handle: (_input, { services: { hosts }, caller }) =>
    hosts.using(hosts.acquire(caller), async (host) => {
      const [catalog, sandboxProblem] = await Promise.all([
        host.call('catalog', {}),
        host.call('sandboxProblem', {}),
      ]);
      const { backend, dshVersion, missing } = host.info;
      return { backend, dshVersion, missing, catalog, sandboxProblem };
    }),
});
