// The ACP face. Its sessions are Harness's own, under the same ids, all on the host that the daemon shares.
import { Readable, Writable } from 'node:stream';
import { agent, methods, ndJsonStream, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk';
import { Client } from '../daemon/client.ts';
import { openSession } from '../operations/conversation.ts';
import { listSessions, readSession } from '../operations/harness.ts';
import type { LocalContext } from '../operations/operation.ts';
import type { OpenSession } from '../runs/conversation.ts';
import { senderName, type Caller } from '../shared/caller.ts';
import { delegationDepth, travellingEnvironment } from '../shared/environment.ts';
import { toForemanError, type ErrorCode } from '../shared/errors.ts';
import { foremanHome } from '../shared/home.ts';
import { VERSION } from '../shared/version.ts';
import { configOptions } from './config-options.ts';
import { prompt } from './prompt.ts';
import { chunk, promptText } from './updates.ts';

const PAGE_SIZE = 100;
const MAX_LISTED = 10_000;
const INTERNAL_ERROR = -32_603;
const RPC_CODES: Partial<Record<ErrorCode, number>> = { invalid_input: -32_602, not_found: -32_002 };

interface SessionState {
  cwd: string;
  verifies: boolean;
  /** Aborted, and replaced, by each cancel. */
  cancel: AbortController;
}

export async function serve(): Promise<void> {
  const daemon = new Client(foremanHome());
  const caller: Caller = {
    face: 'acp',
    id: `acp:${process.pid}`,
    sender: 'acp',
    folder: process.cwd(),
    env: travellingEnvironment(),
    depth: delegationDepth(),
  };
  const call: LocalContext['call'] = (operation, input, options) =>
    daemon
      .call(operation, input, { caller, signal: new AbortController().signal, report() {}, ...options })
      .catch((thrown: unknown) => {
        const { code, message } = toForemanError(thrown);
        throw new RequestError(RPC_CODES[code] ?? INTERNAL_ERROR, message);
      });

  const sessions = new Map<string, SessionState>();
  function stateOf(sessionId: string): SessionState {
    const state = sessions.get(sessionId);
    if (state) return state;
    throw new RequestError(-32_002, `Session ${sessionId} is not open here. Load it first.`);
  }
  function adopt(session: OpenSession, cwd: string) {
    const state = sessions.get(session.session_id) ?? { cwd, verifies: true, cancel: new AbortController() };
    sessions.set(session.session_id, state);
    return { configOptions: configOptions(session, state.verifies) };
  }
  const reopen = async ({ sessionId, cwd }: { sessionId: string; cwd: string }) =>
    adopt(await call(openSession, { session_id: sessionId }), cwd);

  const { session } = methods.agent;
  const connection = agent({ name: 'dsh-foreman' })
    .onRequest(methods.agent.initialize, ({ params }) => {
      caller.sender = senderName(process.env.DSH_FOREMAN_SENDER || (params.clientInfo?.name ?? 'acp'));
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: 'dsh-foreman', title: 'DeepSeek Harness', version: VERSION },
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { embeddedContext: true },
          sessionCapabilities: { list: {}, resume: {} },
        },
      };
    })
    .onRequest(session.new, async ({ params: { cwd } }) => {
      const opened = await call(openSession, { cwd });
      return { sessionId: opened.session_id, ...adopt(opened, cwd) };
    })
    .onRequest(session.resume, ({ params }) => reopen(params))
    .onRequest(session.load, async ({ params, client }) => {
      const { sessionId } = params;
      const loaded = await reopen(params);
      const { messages } = await call(readSession, { session_id: sessionId, last: MAX_LISTED });
      for (const { role, text } of messages.filter((message) => message.text !== '')) {
        await client.notify(methods.client.session.update, {
          sessionId,
          update: chunk(role === 'user' ? 'user_message' : 'agent_message', text),
        });
      }
      return loaded;
    })
    .onRequest(session.list, async ({ params: { cwd, cursor } }) => {
      const from = Number(cursor ?? 0);
      if (!Number.isInteger(from) || from < 0)
        throw RequestError.invalidParams(undefined, `"${cursor}" is not a cursor of ours`);
      const to = from + PAGE_SIZE;
      const found = await call(listSessions, { cwd: cwd ?? undefined, limit: Math.min(to + 1, MAX_LISTED) });
      return {
        sessions: found.slice(from, to).map((entry) => ({
          sessionId: entry.session_id,
          cwd: entry.cwd,
          title: entry.title,
          updatedAt: entry.updated_at,
        })),
        nextCursor: found.length > to ? String(to) : undefined,
      };
    })
    .onRequest(session.setConfigOption, async ({ params: { sessionId, configId, value } }) => {
      const state = stateOf(sessionId);
      const isModelSetting = configId === 'model' || configId === 'reasoning_effort';
      if (configId === 'verify' && (value === 'on' || value === 'off')) state.verifies = value === 'on';
      else if (!isModelSetting)
        throw RequestError.invalidParams(
          undefined,
          'the options are model, reasoning_effort, and verify (on or off)',
        );
      return adopt(
        await call(openSession, { session_id: sessionId, ...(isModelSetting && { [configId]: value }) }),
        state.cwd,
      );
    })
    .onRequest(session.prompt, ({ params: { sessionId, prompt: blocks }, client }) => {
      const { cwd, verifies, cancel } = stateOf(sessionId);
      return prompt({
        sessionId,
        cwd,
        verifies,
        message: promptText(blocks),
        call,
        client,
        cancelled: cancel.signal,
      });
    })
    .onNotification(session.cancel, ({ params: { sessionId } }) => {
      const state = sessions.get(sessionId);
      state?.cancel.abort();
      if (state) state.cancel = new AbortController();
    })
    .connect(
      ndJsonStream(
        Writable.toWeb(process.stdout),
        Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>,
      ),
    );
  await connection.closed;
  // Runs belong to the daemon, so there is nothing to finish here.
  process.exit(0);
}
