import { z } from 'zod';
import { withTimeLimit } from '../shared/changes.ts';
import type { RunResult } from '../runs/result.ts';
import { duration, identifier } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { renderRun } from './render/run.ts';
import { renderWait } from './render/wait.ts';
import { sendFlags, sendRequest } from './send-request.ts';

/** The keys of a run's result, for a failure that comes before any run. */
const BLANK_RESULT = {
  upstream_exit_code: null,
  cwd: null,
  text: '',
  diagnostics: null,
  duration_ms: 0,
  dsh_version: null,
  run_id: null,
  session_id: null,
  state: null,
  verdict: null,
  final_text: '',
  usage: null,
  evidence: null,
};

export const runOutput = {
  render: renderRun,
  exitCode: ({ exit_code }: RunResult) => exit_code,
  blankOutput: BLANK_RESULT,
};

const sendCommand = { arguments: ['[message...]'], flags: sendFlags, stdin: 'message' as const };

export const send = operation({
  name: 'dsh_send',
  description:
    'Delegate a coding task to DeepSeek Harness and wait. Returns a verdict that we measured: changes, checks, requirements. Failures are repaired first. Trust "verified" without reading the code.',
  input: sendRequest.extend({
    wait: z
      .boolean()
      .default(true)
      .meta({ description: 'Wait for the result', brief: 'false: return the run id at once' }),
  }),
  effect: 'destroys',
  tool: ['default'],
  commands: [
    {
      ...sendCommand,
      name: 'run',
      summary:
        'Delegate a task, wait, and print the measured result. Ctrl-C cancels it. A bare --timeout is in ms.',
      fixed: { wait: true },
      parse: { timeout: (text) => (/^[\d.]+$/.test(text) ? `${text}ms` : text) },
    },
    {
      ...sendCommand,
      name: 'send',
      summary: 'Delegate a task and print its run id at once.',
      fixed: { wait: false },
    },
  ],
  repeatable: true,
  startsRun: true,
  handle: ({ wait, ...request }, context) => context.services.delegation.send(request, wait, context),
  ...runOutput,
});

export const taskId = identifier
  .optional()
  .meta({ description: 'The run, as dsh_ask names it', unlisted: true });
const NO_ASK_FLAGS = { taskId: false, waitMs: false } as const;

export const wait = operation({
  name: 'dsh_wait',
  description: 'Wait for a run (default: your latest), for the first of several, or for a session.',
  input: z.strictObject({
    run_id: identifier.optional().describe('The run'),
    run_ids: z.array(identifier).max(500).optional().describe('Several runs: return when one ends'),
    session_id: identifier.optional().describe('Wait for this session'),
    until: z
      .enum(['goal', 'turn'])
      .optional()
      .meta({ description: "Wait for the session's goal (default) or only its turn", unlisted: true }),
    cursor: z.coerce
      .number()
      .int()
      .min(0)
      .optional()
      .meta({ description: 'Report what was said after this point', unlisted: true }),
    every_minutes: duration('m')
      .optional()
      .meta({ description: 'Report after this long at the latest (default: 10m)', unlisted: true }),
    follow: z
      .boolean()
      .optional()
      .meta({ description: "Report the session's messages, not a run's result", unlisted: true }),
    timeout: duration('s')
      .optional()
      .meta({ description: 'Stop waiting after this long; the run goes on', unlisted: true }),
    for_person: z
      .boolean()
      .optional()
      .meta({ description: 'Keep waiting while a person deals with the open question', unlisted: true }),
    taskId,
    waitMs: duration('ms')
      .optional()
      .meta({ description: 'Stop waiting after this many ms', unlisted: true }),
  }),
  effect: 'reads',
  tool: ['default', 'queue'],
  commands: [
    {
      name: 'wait',
      summary: 'Wait for a run (default: the latest sent from this folder), or for the first of several.',
      arguments: ['[run_ids...]'],
      flags: {
        ...NO_ASK_FLAGS,
        run_id: false,
        session_id: '--session <id>',
        until: false,
        cursor: false,
        every_minutes: false,
        follow: false,
      },
    },
    {
      name: 'follow',
      summary: 'Report what a session has said, when it stops or every so often.',
      arguments: ['<session_id>'],
      flags: {
        ...NO_ASK_FLAGS,
        run_id: false,
        run_ids: false,
        for_person: false,
        every_minutes: '--every <duration>',
      },
      fixed: { follow: true },
    },
  ],
  handle: ({ taskId, waitMs, ...input }, context) =>
    withTimeLimit(context.signal, waitMs === 0 ? 1 : waitMs, (signal) =>
      context.services.delegation.wait({ run_id: taskId, ...input }, { ...context, signal }),
    ),
  ...runOutput,
  render: renderWait,
});

export const status = operation({
  name: 'dsh_status',
  description: 'Show a run as it stands, without waiting.',
  input: z.strictObject({
    run_id: identifier.optional().describe("The run (default: the caller's latest)"),
    session_id: identifier.optional().describe("Show this session's latest run"),
    tail: z.int().min(0).max(50).default(5).describe('How many recent events to show'),
    page: z.int().min(1).optional().describe('Show this page of the whole report, with nothing left out'),
  }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'status', arguments: ['[run_id]'], flags: { session_id: '--session <id>' } }],
  handle: (input, context) => context.services.delegation.status(input, context),
  render: renderRun,
});
