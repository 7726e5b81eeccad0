// Reaching Claude Code and Codex from Harness. The plugin offers the first two to its model as tools.
import { z } from 'zod';
import { HELPERS } from '../callbacks/helpers/names.ts';
import { identifier, nonBlank, path } from '../shared/fields.ts';
import { operation } from './operation.ts';

export const messageClient = operation({
  name: 'message_client',
  description: "Wake a Claude Code or Codex session with a Harness session's message.",
  input: z.strictObject({
    client: z.enum(['claude', 'codex']),
    from: identifier,
    message: nonBlank(20_000),
    cwd: path.optional(),
  }),
  effect: 'changes',
  handle: async (input, context) => (await import('../callbacks/inbox/send.ts')).sendToClient(input, context),
});

export const runHelper = operation({
  name: 'run_helper',
  description: 'Run Claude Code or Codex on a task for a Harness session, and return its report.',
  input: z.strictObject({
    helper: z.enum(HELPERS),
    from: identifier,
    prompt: nonBlank(1_000_000),
    session_id: z.guid('is not an id that a helper reported').optional(),
  }),
  effect: 'destroys',
  handle: async (input, context) => (await import('../callbacks/helpers/run.ts')).runHelper(input, context),
});

export const claude = operation({
  name: 'claude',
  description:
    "Start Claude Code with Harness's messages arriving on a channel. All arguments go to Claude Code.",
  input: z.strictObject({ args: z.array(z.string()).default([]).describe("Claude Code's own arguments") }),
  effect: 'changes',
  commands: [{ name: 'claude', arguments: ['[args...]'], passThrough: true }],
  handleLocally: async ({ args }) => (await import('../callbacks/inbox/launch.ts')).launchClaude(args),
  render: () => '',
  exitCode: (code) => code,
});
