import { REQUEST_PREFIX, type EventBody, type LogEvent } from '../harness/host.ts';
import { clip } from '../shared/text.ts';
import { service, textOf, type Context, type RawEvent } from './harness-api.ts';

// Long enough to show a person the whole of a command that they are asked to approve.
const MAX_TOOL_INPUT = 4000;
const MAX_TOOL_RESULT = 300;

function bodyOf(event: RawEvent): EventBody | undefined {
  switch (event.type) {
    case 'turn/start':
      return { type: 'turn_start' };
    case 'turn/end': {
      const { kind = 'error', error, reason } = event.data.reason ?? {};
      // This is how a turn ends when Harness is closing.
      if (reason?.kind === 'disposed') return { type: 'turn_end', end: { kind: 'interrupted' } };
      return {
        type: 'turn_end',
        end: { kind, error: error && { code: error.code, message: error.message } },
      };
    }
    case 'user/message': {
      const { kind, rpcId } = event.data.source;
      if (kind !== 'user') return undefined;
      const ours = rpcId?.startsWith(REQUEST_PREFIX);
      return ours
        ? { type: 'message', requestId: rpcId, text: '' }
        : { type: 'message', text: textOf(event.data) };
    }
    case 'assistant/message': {
      const { message, usage = {} } = event.data;
      const tokens = {
        input: (usage.inputTokens ?? 0) + (usage.cacheWriteTokens ?? 0),
        cached: usage.cacheReadTokens ?? 0,
        output: usage.outputTokens ?? 0,
      };
      return { type: 'reply', text: textOf(message), model: message.source.model ?? 'unknown', tokens };
    }
    case 'tool/call': {
      const { callId, name, arguments: input } = event.data;
      return { type: 'tool_call', callId, name, input: clip(input, MAX_TOOL_INPUT) };
    }
    case 'tool/result': {
      const { message } = event.data;
      const text = clip(textOf(message), MAX_TOOL_RESULT);
      return {
        type: 'tool_result',
        callId: message.toolCallId ?? '',
        failed: message.isError === true,
        text,
      };
    }
    case 'job/registered':
      return { type: 'job_start', jobId: event.data.jobId };
    case 'job/settled':
      return { type: 'job_end', jobId: event.data.jobId };
    default:
      return undefined;
  }
}

/** Our form of an entry in Harness's log; undefined for the kinds that we do not use. */
export function toLogEvent(agentId: string, event: RawEvent): LogEvent | undefined {
  const body = bodyOf(event);
  return body && { ...body, agentId, seq: event.seq, time: event.time };
}

/** What a session and its subagents have logged since a time, oldest first. */
export async function loggedSince(ctx: Context, sessionId: string, since: number): Promise<LogEvent[]> {
  const descendants = (await ctx.get('subagents')?.listDescendants(sessionId)) ?? [];
  const read = async (agentId: string) => {
    const { events, inheritedEventCount } = await service(ctx, 'sessionQuery').readSession(agentId);
    const own = events.slice(inheritedEventCount).filter((event) => event.time >= since);
    return own.flatMap((event) => toLogEvent(agentId, event) ?? []);
  };
  // A subagent that runs outside Harness has no log.
  const logs = await Promise.all([read(sessionId), ...descendants.map(({ id }) => read(id).catch(() => []))]);
  return logs.flat().toSorted((a, b) => a.time - b.time);
}
