import type { HarnessHost, SessionMessage, SessionSummary } from '../harness/host.ts';
import { agentOf, service, textOf, type Context, type RawEvent, type RawSummary } from './harness-api.ts';
import { toChoice } from './models.ts';
import { archivedSessions, describeWorkspace } from './workspaces.ts';

function summarise(raw: RawSummary, archived: Set<string>): SessionSummary {
  const values = raw.projections?.values;
  const selection = values?.modelSelection?.next ?? values?.modelSelection?.lastUsed;
  return {
    session_id: raw.sessionId,
    cwd: raw.cwd ?? '',
    title: values?.title ?? null,
    updated_at: raw.updatedAt,
    running: raw.running,
    blank: raw.blank,
    model: selection ? toChoice(selection) : null,
    loaded: raw.agentAvailable ?? raw.running,
    archived: archived.has(raw.sessionId),
    subagent: raw.origin === 'subagent',
  };
}

function toMessage(event: RawEvent): SessionMessage[] {
  if (event.type === 'user/message' && event.data.source.kind === 'user') {
    return [{ role: 'user', time: event.time, text: textOf(event.data) }];
  }
  if (event.type !== 'assistant/message') return [];
  const { message } = event.data;
  const tools = message.content.flatMap((block) =>
    block.type === 'tool-call' && block.name ? [block.name] : [],
  );
  return [{ role: 'assistant', time: event.time, text: textOf(message), ...(tools.length > 0 && { tools }) }];
}

type SessionMethods = Pick<
  HarnessHost,
  | 'listSessions'
  | 'findSession'
  | 'createSession'
  | 'renameSession'
  | 'readSession'
  | 'getAccess'
  | 'setAccess'
>;

export function sessionMethods(ctx: Context): SessionMethods {
  const controller = () => service(ctx, 'sessionController');

  async function listSessions(): Promise<SessionSummary[]> {
    const archived = await archivedSessions(ctx);
    const { items } = await controller().list({}, new AbortController().signal);
    return items.filter((item) => item.origin !== 'side').map((item) => summarise(item, archived));
  }

  return {
    listSessions,

    async findSession({ sessionId }) {
      // Listing reads every stored session, so a loaded one is summarised directly.
      const loaded = ctx.get('sessions')?.get(sessionId);
      const summary = loaded && controller().listState?.summaryFor?.(loaded);
      if (summary) return summarise(summary, await archivedSessions(ctx));
      return (await listSessions()).find((session) => session.session_id === sessionId) ?? null;
    },

    async createSession({ path, copy, title, sessionId: wanted }) {
      const workspace = await service(ctx, 'workspaceRegistry').create(path);
      const { sessionId } = await controller().create({
        sessionId: wanted,
        ...(copy ? { cwd: copy } : { workspaceId: workspace.id }),
      });
      if (title) await controller().rename({ sessionId, title });
      return { sessionId, workspace: describeWorkspace(ctx, workspace) };
    },

    renameSession: async (request) => ({ title: (await controller().rename(request)).title }),

    async readSession({ sessionId, last, after = 0 }) {
      const messages = (await service(ctx, 'sessionQuery').readSession(sessionId)).events.flatMap(toMessage);
      return { total: messages.length, messages: messages.slice(Math.max(after, messages.length - last)) };
    },

    async getAccess({ sessionId }) {
      if (sessionId === undefined) {
        const presets = service(ctx, 'permissionPresets');
        const { sandbox, approval } = presets.resolve(presets.defaultPreset);
        return { preset: sandbox, approvals: approval };
      }
      const { session } = await agentOf(ctx, sessionId);
      return {
        preset: service(ctx, 'sandboxPolicy').resolve({ session }).mode,
        approvals: service(ctx, 'approval').overrideOf(session) ?? 'ask',
      };
    },

    async setAccess({ sessionId, access }) {
      const agent = await agentOf(ctx, sessionId);
      service(ctx, 'permissionPresets').set(agent.session, access.preset);
      service(ctx, 'approval').setPolicy(agent, access.approvals);
    },
  };
}
