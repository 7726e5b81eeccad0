// What a token may ask of the daemon. Every call that arrives over HTTP passes through here.
import { z } from 'zod';
import type { Client } from '../daemon/client.ts';
import { ask, cliInfo } from '../operations/ask.ts';
import { batch } from '../operations/batch.ts';
import { clientSeen, connectorStatus } from '../operations/connector.ts';
import { answer, cancel } from '../operations/control.ts';
import { send, status, wait } from '../operations/delegate.ts';
import type { CallContext, Operation } from '../operations/operation.ts';
import { apply, diff, discard, revert } from '../operations/outcome.ts';
import { statusReport } from '../operations/task-status.ts';
import { taskClaim, taskComplete, taskList, taskPublish, taskWait } from '../operations/tasks.ts';
import { ForemanError } from '../shared/errors.ts';
import { isInside } from '../shared/paths.ts';
import type { Grant } from './tokens.ts';

const QUEUE_TOOLS: Operation[] = [
  taskPublish,
  taskClaim,
  taskComplete,
  taskList,
  taskWait,
  statusReport,
  connectorStatus,
];
const RUN_TOOLS: Operation[] = [wait, answer, cancel, diff, apply, discard, revert];
export const HTTP_TOOLS: Operation[] = [...QUEUE_TOOLS, send, batch, ask, cliInfo, ...RUN_TOOLS];

export const toolsFor = ({ folders }: Grant): Operation[] => (folders.length > 0 ? HTTP_TOOLS : QUEUE_TOOLS);

// Input of another shape is left for the operation's own schema to refuse.
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const references = z.object({
  run_id: lenient(z.string()),
  taskId: lenient(z.string()),
  run_ids: lenient(z.array(z.string()).max(500)),
  session_id: z.unknown().optional(),
  queue: z.unknown().optional(),
  request_id: lenient(z.string()),
});

/** The daemon itself keeps a new run inside `caller.folders`; this adds the rules for tools and for existing runs. */
export function restrictedClient(client: Pick<Client, 'call'>, grant: Grant): Pick<Client, 'call'> {
  const refuse = (what: string) => new ForemanError('refused', `The token "${grant.name}" ${what}`);

  async function assertOwnRuns(named: z.output<typeof references>, context: CallContext) {
    if (named.session_id !== undefined) throw refuse('cannot name a whole session here. Give a run_id.');
    for (const run_id of [named.run_id, named.taskId, named.run_ids].flat()) {
      if (run_id === undefined) continue;
      const { cwd } = await client.call(status, { run_id, tail: 0 }, context);
      if (!grant.folders.some((folder) => isInside(folder, cwd)))
        throw refuse(`does not cover the folder of ${run_id}.`);
    }
  }

  return {
    async call(operation, input, context) {
      if (![...toolsFor(grant), clientSeen].some(({ name }) => name === operation.name)) {
        throw refuse(
          'allows the queue only. Its owner can make one that delegates: dsh-foreman token create NAME --folder DIR',
        );
      }
      const named = references.parse(input);
      if (RUN_TOOLS.some(({ name }) => name === operation.name)) await assertOwnRuns(named, context);
      // A folder names its repository in a file that a model can write, so this would reach beyond the grant.
      if (operation.startsRun && named.queue !== undefined)
        throw refuse('cannot send runs to workers. Leave out queue.');
      // A request id returns the run that first used it, which must not be someone else's.
      const scoped =
        named.request_id === undefined ? {} : { request_id: `${grant.name}/${named.request_id}` };
      return client.call(operation, { ...(input as object), ...scoped }, context);
    },
  };
}
