import { z } from 'zod';
import type { Dispatched } from '../../doubao/dispatch.ts';
import type { Refusal } from '../../doubao/preflight.ts';
import {
  EXIT,
  exitOfReadiness,
  renderDelivery,
  renderReadiness,
  unlessRefused,
} from '../../doubao/render.ts';
import { resolveTarget } from '../../doubao/target.ts';
import type { Delivery } from '../../doubao/verification.ts';
import type { Wiring } from '../../doubao/work.ts';
import { MINUTE } from '../../shared/duration.ts';
import { duration, identifier, nonBlank } from '../../shared/fields.ts';
import type { DaemonContext } from '../operation.ts';
import { queueOf } from '../tasks.ts';
import { doubaoOperation, gateFields, gateOf, MAX_MESSAGE_CHARS, targetFields } from './fields.ts';

const work = () => import('../../doubao/work.ts');
const task = nonBlank(MAX_MESSAGE_CHARS);

export const doubaoDispatch = doubaoOperation({
  name: 'doubao_dispatch',
  description: 'Give Doubao a task through its chat, and wait for the result.',
  input: z
    .strictObject({
      task,
      queue: z.boolean().default(false).describe('Publish it in the queue, and believe only the queue'),
      status: z.boolean().default(false).describe('Ask Doubao for status reports'),
      send: z.boolean().default(true).describe('Type the request into the chat'),
      timeout: duration('ms')
        .prefault(5 * MINUTE)
        .describe('Longest wait (5m)'),
      worker: identifier.default('doubao').describe('The name under which Doubao should claim it'),
      ...gateFields,
    })
    .refine(({ send, queue }) => send || queue, {
      path: ['send'],
      error: '--no-send needs --queue, or there is nothing to wait for',
    }),
  effect: 'changes',
  commands: [{ name: 'doubao dispatch', arguments: ['[task...]'], stdin: 'task' }],
  async handle(input, context) {
    const { services, caller, report } = context;
    return (await import('../../doubao/dispatch.ts')).dispatch(input, {
      gate: gateOf(input, context),
      actor: services.queues.actor(caller),
      command: (await import('../../runs/waiting.ts')).ownCommand(),
      anyClientSeen: services.queues.clients.list().length > 0,
      report,
    });
  },
  ...unlessRefused<Dispatched>(
    (result) => renderDelivery(result.verdict && `${result.verdict} ${result.job}`, result),
    ({ ok }) => (ok ? EXIT.ok : EXIT.unverified),
  ),
});

const connectorFields = {
  url: z
    .url({
      protocol: /^https?$/,
      hostname: /^(127\.0\.0\.1|localhost|\[::1\])$/,
      error: 'must be an http address on this machine',
    })
    .default('http://127.0.0.1:8790/mcp')
    .describe('Where `serve` listens'),
  token: nonBlank(1000).optional().describe("The connector's token; better set DSH_MCP_TOKEN"),
};

// The queue is in our own home, and a wait on it follows events.
const ignores = ['--home <folder>', '--interval <ms>'];

const pullFields = {
  timeout: duration('ms')
    .prefault(10 * MINUTE)
    .describe('Longest wait (10m)'),
  preflight: gateFields.preflight,
  ...connectorFields,
};

async function wiring(
  { url, token }: { url: string; token?: string },
  context: DaemonContext,
): Promise<Wiring> {
  const { caller, services } = context;
  return (await work()).checkWiring(
    url,
    token ?? caller.env.DSH_MCP_TOKEN,
    services.queues,
    await queueOf(context),
  );
}

async function refuseUnwired(
  input: z.output<z.ZodObject<typeof pullFields>>,
  context: DaemonContext,
): Promise<Refusal | undefined> {
  const { refusalOf } = await import('../../doubao/preflight.ts');
  return input.preflight ? refusalOf(await wiring(input, context)) : undefined;
}

const exitOfDelivery = ({ outcome }: Delivery): number =>
  ({ done: EXIT.ok, timeout: EXIT.unverified, error: EXIT.notReady, no_marker: EXIT.notReady })[outcome];

export const doubaoWorkCheck = doubaoOperation({
  name: 'doubao_work_check',
  description: "Check that Doubao Work's connector is wired to the queue.",
  input: z.strictObject(connectorFields),
  effect: 'changes',
  commands: [{ name: 'doubao work-check', ignores }],
  handle: wiring,
  render: (result) =>
    [
      renderReadiness(result),
      ...Object.entries(result.notes).map(([name, note]) => `     ${name}: ${note}`),
    ].join('\n'),
  exitCode: (result) => exitOfReadiness(result),
});

export const doubaoWorkDispatch = doubaoOperation({
  name: 'doubao_work_dispatch',
  description: 'Publish a task for Doubao Work to pull, and wait for the result.',
  input: z.strictObject({
    task,
    source: identifier.default('doubao-work').describe('Who is asking'),
    ...pullFields,
  }),
  effect: 'changes',
  commands: [{ name: 'doubao work-dispatch', arguments: ['[task...]'], stdin: 'task', ignores }],
  handle: async (input, context) =>
    (await refuseUnwired(input, context)) ??
    (await work()).dispatchByPull(await queueOf(context), { ...input, ...context }),
  ...unlessRefused<Delivery>((delivery) => renderDelivery(undefined, delivery), exitOfDelivery),
});

export const doubaoWorkAccept = doubaoOperation({
  name: 'doubao_work_accept',
  description: 'Prove that Doubao Work can claim and complete a task.',
  input: z.strictObject({
    task: task.optional().describe('A task in place of the trivial one'),
    preflight_only: z.boolean().optional().describe('Only check the wiring, and publish nothing'),
    ...pullFields,
  }),
  effect: 'changes',
  commands: [{ name: 'doubao work-accept', ignores }],
  async handle(input, context) {
    if (input.preflight_only) return wiring(input, context);
    return (
      (await refuseUnwired(input, context)) ??
      (await work()).accept(await queueOf(context), { ...input, ...context, source: 'doubao-work-accept' })
    );
  },
  ...unlessRefused<Wiring | (Delivery & { reports: number })>(
    (result) =>
      'notes' in result
        ? renderReadiness(result)
        : renderDelivery(
            `${result.ok ? 'ACCEPTED' : 'NOT ACCEPTED'}; status reports: ${result.reports}`,
            result,
          ),
    (result) => ('notes' in result ? exitOfReadiness(result) : exitOfDelivery(result)),
  ),
});

const action = (description: string) => z.boolean().default(false).describe(description);

export const doubaoDebug = doubaoOperation({
  name: 'doubao_debug',
  description: "Show whether Doubao Work's debug port is open, or start the app with it.",
  input: z
    .strictObject({
      status: action('Only look (the default)'),
      launch: action('Start the app if it is not running'),
      restart: action('End the running app, then start it'),
      ...targetFields,
      target: targetFields.target.unwrap().default('work').describe('Doubao Work (the default) or Doubao'),
    })
    .refine(({ status, launch, restart }) => [status, launch, restart].filter(Boolean).length <= 1, {
      path: ['restart'],
      error: 'give only one of --status, --launch and --restart',
    }),
  effect: 'destroys',
  commands: [{ name: 'doubao work-debug' }],
  // In the caller's process, so that the app starts in the user's own desktop session.
  async handleLocally({ launch, restart, ...choice }) {
    const { launchApp } = await import('../../doubao/app.ts');
    return launchApp(resolveTarget(choice, process.env), restart ? 'restart' : launch ? 'launch' : 'status');
  },
  render: ({ message }) => message,
  exitCode: ({ state }) =>
    ({ listening: EXIT.ok, not_running: EXIT.notReady, no_port: EXIT.notReady, failed: EXIT.cannotTell })[
      state
    ],
});
