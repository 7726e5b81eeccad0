import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  inputRequired,
  McpServer,
  type ClientCapabilities,
  type Implementation,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { z } from 'zod';
import type { Client } from '../daemon/client.ts';
import { approvalIn } from '../operations/approval.ts';
import { status, wait } from '../operations/delegate.ts';
import type { CallContext, Operation } from '../operations/operation.ts';
import { isRequired } from '../operations/schema.ts';
import type { Caller } from '../shared/caller.ts';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { parseStrictly } from '../shared/strict-input.ts';
import { VERSION } from '../shared/version.ts';
import { approvalForm, passOnDecision } from './approvals.ts';
import { CODEX_SANDBOX_META, type ClientSignals } from './caller.ts';
import { CALL_TOOL, INSTRUCTIONS, listTools, type Listing } from './catalog.ts';
import { clientNoter, serveAsConnector } from './connector.ts';
import { toolError, toolResult, type Invoke } from './results.ts';
import { RunTasks } from './tasks.ts';

const HEARTBEAT_MS = 10 * SECOND;
const ROOTS_LIMIT_MS = 2 * SECOND;

export interface McpOptions {
  /** The operations that may be called. */
  tools: Operation[];
  /** Loads the rest of them, when a call names none of `tools`. */
  moreTools?: () => Promise<Operation[]>;
  listing: Listing;
  client: Pick<Client, 'call'> & Partial<Pick<Client, 'takeNote'>>;
  callerFor: (signals: ClientSignals) => Caller;
  /** Told who the client is when it lists the tools, and at each call. */
  onContact?: (signals: ClientSignals) => unknown;
}

const indirectCall = z.strictObject({
  name: z.string(),
  arguments: z.record(z.string(), z.unknown()).default({}),
});

/** Some models fill in every field, with null for those that they mean to leave out. */
const withoutNulls = (input: object) =>
  Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));

async function resolveTool(
  { tools, moreTools }: Pick<McpOptions, 'tools' | 'moreTools'>,
  name: string,
  input: object,
): Promise<{ operation: Operation; input: object }> {
  const call =
    name === CALL_TOOL
      ? parseStrictly(indirectCall, withoutNulls(input), CALL_TOOL)
      : { name, arguments: input };
  const isNamed = (tool: Operation) => tool.name === call.name;
  const all = tools.some(isNamed) ? tools : ((await moreTools?.()) ?? tools);
  const operation = all.find(isNamed);
  if (operation) return { operation, input: withoutNulls(call.arguments) };
  const known = all.map((tool) => {
    const fields = Object.entries(tool.input.shape).map(([field, schema]) =>
      isRequired(schema) ? `${field}*` : field,
    );
    return `${tool.name}(${fields.join(',')})`;
  });
  throw new ForemanError(
    'not_found',
    `There is no tool "${call.name.slice(0, 100)}". The tools (* = required):\n${known.join('\n')}`,
  );
}

/** Sends each line of progress, and repeats the last one: Claude Code aborts a call that stays silent. */
function progressOf({ mcpReq }: ServerContext): Pick<CallContext, 'report'> & { stop(): void } {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return { report() {}, stop() {} };
  let progress = 0;
  let message = 'waiting';
  const send = () =>
    void Promise.allSettled([
      mcpReq.notify({
        method: 'notifications/progress',
        params: { progressToken, progress: ++progress, message },
      }),
    ]);
  const heartbeat = setInterval(send, HEARTBEAT_MS);
  return {
    report(line) {
      message = line;
      send();
    },
    stop: () => clearInterval(heartbeat),
  };
}

export function createMcpServer({
  tools,
  moreTools,
  listing,
  client,
  callerFor,
  onContact,
}: McpOptions): McpServer {
  const idle = { signal: new AbortController().signal, report() {} };
  let lastCaller = callerFor({ name: '', meta: {} });
  const tasks = new TasksExtension(
    new RunTasks((operation, input) => client.call(operation, input, { ...idle, caller: lastCaller })),
  );
  const delegates = tools.includes(status);
  const mcp = new McpServer(
    { name: 'dsh-foreman', version: VERSION },
    {
      capabilities: { experimental: { [CODEX_SANDBOX_META]: {} } },
      instructions: listing === 'queue' ? undefined : INSTRUCTIONS,
      extensions: delegates ? [tasks] : [],
    },
  );

  // The handlers are our own, since the catalog is smaller than the tools that can be called.
  const { server } = mcp;
  server.registerCapabilities({ tools: {} });
  const noteClient = clientNoter(server, (operation, input) =>
    client.call(operation, input, { ...idle, caller: lastCaller }),
  );
  if (listing === 'queue') serveAsConnector(server, noteClient);

  const envelopeOf = ({ mcpReq }: ServerContext) => mcpReq.envelope as Record<string, unknown> | undefined;
  const clientName = (context: ServerContext) =>
    ((envelopeOf(context)?.[CLIENT_INFO_META_KEY] as Implementation | undefined) ?? server.getClientVersion())
      ?.name ?? '';

  async function identify(
    context: ServerContext,
  ): Promise<{ caller: Caller; capabilities: ClientCapabilities }> {
    const envelope = envelopeOf(context);
    const name = clientName(context);
    const capabilities =
      (envelope?.[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined) ??
      server.getClientCapabilities() ??
      {};
    // Editors start their servers anywhere, and name the project as a root. Claude Code names it in the environment.
    const asksRoots = !envelope && capabilities.roots !== undefined && name !== 'claude-code';
    const roots = asksRoots
      ? await server.listRoots(undefined, { timeout: ROOTS_LIMIT_MS }).catch(() => undefined)
      : undefined;
    const signals = { name, meta: context.mcpReq._meta ?? {}, root: roots?.roots[0]?.uri };
    await onContact?.(signals);
    lastCaller = callerFor(signals);
    return { caller: lastCaller, capabilities };
  }

  server.setRequestHandler('tools/list', (_request, context) => {
    // After the answer, which clients wait only briefly for.
    setImmediate(() => onContact?.({ name: clientName(context), meta: {} }));
    return { tools: listTools(tools, listing) };
  });

  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const progress = progressOf(context);
    try {
      const { caller, capabilities } = await identify(context);
      const invoke: Invoke = (operation, input) =>
        client.call(operation, input, { caller, signal: context.mcpReq.signal, report: progress.report });
      let { operation, input } = await resolveTool({ tools, moreTools }, params.name, params.arguments ?? {});
      if (operation.tool?.[0] === 'queue') await noteClient(context);

      // The client repeats the call with the form's answer. The run exists by then, and is only waited for.
      const decision = delegates ? await passOnDecision(context.mcpReq.inputResponses, invoke) : undefined;
      if (decision) {
        const run_id = context.mcpReq.requestState<string>() ?? decision.run_id;
        if (decision.allow === undefined)
          return toolResult(status, await invoke(status, { run_id, tail: 0 }));
        [operation, input] = [wait, { run_id }];
      } else if (
        operation.startsRun &&
        delegates &&
        declaresTasksExtension(context) &&
        ((input as { wait?: unknown }).wait ?? true) === true
      ) {
        return await tasks.create(context, {
          context: { run: await invoke(operation, { ...input, wait: false }) },
        });
      }

      const output = await invoke(operation, input);
      const approval = delegates && operation.blankOutput && capabilities.elicitation && approvalIn(output);
      if (approval)
        return inputRequired({
          inputRequests: approvalForm(approval),
          requestState: (output as { run_id: string }).run_id,
        });
      const result = toolResult(operation, output);
      const note = client.takeNote?.();
      if (note) result.content.push({ type: 'text', text: note });
      return result;
    } catch (error) {
      return toolError(error);
    } finally {
      progress.stop();
    }
  });
  return mcp;
}
