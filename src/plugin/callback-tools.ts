// The tools with which Harness's model reaches Claude Code and Codex. The daemon does the work.
import { randomUUID } from 'node:crypto';
import { HELPER_JOB, HELPERS, type Helper } from '../callbacks/helpers/names.ts';
import type { HelperReport } from '../callbacks/helpers/run.ts';
import { readHelperSettings } from '../callbacks/helpers/settings.ts';
import { callDaemon } from '../daemon/calls.ts';
import type { CallContext } from '../operations/operation.ts';
import { travellingEnvironment } from '../shared/environment.ts';
import { ForemanError, messageOf } from '../shared/errors.ts';
import { foremanHome } from '../shared/home.ts';
import { clip, oneLine } from '../shared/text.ts';
import type { DaemonLine } from './daemon-line.ts';
import { usersEnvironment } from './environment.ts';
import { guarded } from './guard.ts';
import { rootOf, service, type Agent, type Context, type ToolDefinition } from './harness-api.ts';

const HELPER_KINDS: Record<Helper, string> = {
  subagent_claude_code: 'Claude Code on the configured provider',
  subagent_claude_code_claude: "Claude Code on the user's own login and quota",
  subagent_codex: "Codex on the user's own login and quota",
};

/** A tool whose arguments are strings, of which the first is required. The daemon validates them. */
function textTool(
  name: string,
  description: string,
  fields: Record<string, string>,
  run: (args: Record<string, unknown>, agent: Agent, signal: AbortSignal) => Promise<string>,
): ToolDefinition {
  const properties = Object.entries(fields).map(([field, help]) => [
    field,
    { type: 'string', description: help },
  ]);
  return {
    name,
    description,
    parameters: {
      type: 'object',
      properties: Object.fromEntries(properties),
      required: Object.keys(fields).slice(0, 1),
    },
    output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
    execute: (args, { agent, signal }) => run(args, agent, signal),
  };
}

export function offerCallbackTools(ctx: Context, line: DaemonLine): void {
  async function call<Output>(
    name: string,
    input: object,
    { session }: Agent,
    context: Omit<CallContext, 'caller'>,
  ): Promise<Output> {
    if (!line.link)
      throw new ForemanError(
        'unavailable',
        'The dsh-foreman daemon is not running. Any dsh-foreman command that the user runs starts it.',
      );
    const from = rootOf(ctx, session);
    const caller = {
      face: 'panel' as const,
      id: `harness:${from}`,
      sender: 'harness',
      folder: session.header.cwd ?? '',
      env: travellingEnvironment(usersEnvironment(ctx)),
      depth: 0,
      readOnly: ctx.get('sandboxPolicy')?.resolve({ session }).mode === 'read-only',
    };
    return callDaemon(
      line.link,
      { callId: randomUUID(), name, input: { ...input, from } },
      { ...context, caller },
    );
  }

  const messageTool = (client: string, title: string) =>
    textTool(
      `send_to_${client}`,
      `Wake a running ${title} session with a message: the one that delegated this task, else those open in this folder. Your final reply reaches a delegator without this.`,
      { message: 'What to say', cwd: 'Message the sessions open in this folder instead' },
      (args, agent, signal) => call('message_client', { ...args, client }, agent, { signal, report() {} }),
    );

  async function startHelper(
    helper: Helper,
    { description, ...args }: Record<string, unknown>,
    agent: Agent,
    signal: AbortSignal,
  ): Promise<string> {
    if (agent.session.header.origin === 'subagent')
      throw new ForemanError('refused', 'Only the main agent may start a helper.');
    const stop = new AbortController();
    const started = Promise.withResolvers<unknown>();
    const report = call<HelperReport>('run_helper', { ...args, helper }, agent, {
      signal: stop.signal,
      report: started.resolve,
    });
    // A refusal is the tool's own error, and costs no further turn.
    await Promise.race([started.promise, report]);
    const done = report
      .catch((error: unknown) => ({ failed: true, summary: messageOf(error), text: messageOf(error) }))
      .then(({ failed, summary, text }) => ({
        status: stop.signal.aborted ? 'killed' : failed ? 'failed' : 'completed',
        detail: summary,
        result: text,
      }));
    try {
      signal.throwIfAborted();
      const label = `${helper}: ${clip(oneLine(typeof description === 'string' ? description : String(args.prompt)), 80)}`;
      const id = service(ctx, 'jobs').start({
        kind: HELPER_JOB,
        label,
        owner: agent.id,
        run: () => ({ done, cancel: () => stop.abort() }),
      });
      return `Started as job ${id}. You will be notified when it ends; then read its report with job_output.`;
    } catch (error) {
      stop.abort();
      throw error;
    }
  }

  const helperTool = (helper: Helper) =>
    textTool(
      helper,
      `Hand a task in this folder to ${HELPER_KINDS[helper]}, as a background job. It does not see this conversation.`,
      {
        prompt: 'The complete task',
        description: 'A few words, for display',
        session_id: 'From an earlier report, to continue that helper',
      },
      (args, agent, signal) => startHelper(helper, args, agent, signal),
    );

  ctx.inject(
    ['tools'],
    guarded(ctx, (scope: Context) => {
      const tools = service(scope, 'tools');
      tools.register(messageTool('claude', 'Claude Code'));
      tools.register(messageTool('codex', 'Codex'));

      const offered = new Map<Helper, () => void>();
      const followSettings = guarded(ctx, () => {
        const wanted = readHelperSettings(foremanHome()).tools;
        for (const helper of HELPERS) {
          if (wanted.includes(helper) === offered.has(helper)) continue;
          offered.get(helper)?.();
          // Harness's own subagent bundles may have taken the name.
          if (!offered.delete(helper))
            guarded(ctx, () => offered.set(helper, tools.register(helperTool(helper))))();
        }
      });
      scope.on(
        'agent/status',
        guarded(ctx, ({ agent }) => agent.status === 'running' && followSettings()),
        { global: true },
      );
    }),
  );
}
