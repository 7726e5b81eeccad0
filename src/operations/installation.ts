import { z } from 'zod';
import { VERSION } from '../shared/version.ts';
import { operation } from './operation.ts';

export const startProviderHarness = operation({
  name: 'harness',
  description: 'Start dsh with the provider that setup configured, in a clean environment.',
  input: z.strictObject({
    profile: z.string().optional().describe('The Harness profile (default: web)'),
    args: z.array(z.string()).default([]).describe("dsh's own arguments, after --"),
  }),
  effect: 'changes',
  commands: [{ name: 'harness', arguments: ['[args...]'], flags: { profile: '--profile <name>' } }],
  handleLocally: async (input, context) =>
    (await import('../setup/start-harness.ts')).startHarness(input, context),
  render: () => '',
  exitCode: ({ exit_code }) => exit_code,
});

export const startTheDaemon = operation({
  name: 'daemon_start',
  description: 'Start the daemon now. An older one gives way once no run is active.',
  input: z.strictObject({}),
  effect: 'reads',
  commands: [{ name: 'daemon start' }],
  handle: () => ({ pid: process.pid, version: VERSION }),
  render: ({ pid, version }) => `The daemon is running: pid ${pid}, version ${version}.`,
});

/** Every later version calls this on an older daemon, so its name and input never change. */
export const offerSuccessor = operation({
  name: 'daemon_succession',
  description: 'Have the daemon give way to the installed version, if that is newer, once no run is active.',
  input: z.strictObject({}),
  effect: 'changes',
  repeatable: true,
  withoutDaemon() {},
  handle: (_input, { services }) => services.succession.lookForSuccessor(),
});

export const selfCheck = operation({
  name: 'self_check',
  description: 'Prove that this copy can run as the daemon and as an MCP server, and print its version.',
  input: z.strictObject({}),
  effect: 'reads',
  commands: [{ name: 'daemon self-check' }],
  handleLocally: async () => (await import('../setup/self-check.ts')).selfCheck(),
  render: ({ version }) => version,
});
