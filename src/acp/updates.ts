// Between ACP's content and ours.
import { resolve } from 'node:path';
import { RequestError, type ContentBlock, type SessionUpdate, type ToolKind } from '@agentclientprotocol/sdk';
import type { SessionEvent } from '../harness/host.ts';
import type { ShownQuestion } from '../runs/questions.ts';
import { clip, oneLine } from '../shared/text.ts';
import { argumentsOf, describeCall } from '../shared/tool-call.ts';

const TOOL_KINDS: Record<string, ToolKind> = {
  read: 'read',
  read_image: 'read',
  write: 'edit',
  edit: 'edit',
  glob: 'search',
  grep: 'search',
  bash: 'execute',
  pwsh: 'execute',
  web_search: 'fetch',
  web_fetch: 'fetch',
};

export function promptText(blocks: ContentBlock[]): string {
  const textOf = (block: ContentBlock): string => {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link') return block.uri;
    if (block.type === 'resource' && 'text' in block.resource)
      return `${block.resource.uri}:\n${block.resource.text}`;
    throw RequestError.invalidParams(
      undefined,
      'only text and links can be sent. Save the file in the project and name it.',
    );
  };
  return blocks.map(textOf).join('\n');
}

export const chunk = (
  from: 'user_message' | 'agent_message' | 'agent_thought',
  text: string,
): SessionUpdate => ({
  sessionUpdate: `${from}_chunk`,
  content: { type: 'text', text },
});

function toolCall(toolCallId: string, name: string, input: string, cwd: string): SessionUpdate {
  const rawInput = argumentsOf(input);
  const path = rawInput.file_path;
  return {
    sessionUpdate: 'tool_call',
    toolCallId,
    title: clip(oneLine(describeCall(name, rawInput)), 200),
    kind: TOOL_KINDS[name] ?? 'other',
    status: 'in_progress',
    rawInput,
    locations: typeof path === 'string' ? [{ path: resolve(cwd, path) }] : [],
  };
}

/** Turns one session's events into updates. Subagents show as the tool calls that started them. */
export function updatesFor(
  sessionId: string,
  cwd: string,
): (event: SessionEvent) => SessionUpdate | undefined {
  let streamed = false;
  let separator = '';
  return (event) => {
    if ('agentId' in event && event.agentId !== sessionId) return undefined;
    switch (event.type) {
      case 'text': {
        if (event.reasoning) return chunk('agent_thought', event.text);
        const text = streamed ? event.text : separator + event.text;
        streamed = true;
        return chunk('agent_message', text);
      }
      case 'reply': {
        // A provider that does not stream, or a Harness whose stream we do not know, still gives the whole reply.
        const whole =
          streamed || event.text === '' ? undefined : chunk('agent_message', separator + event.text);
        if (event.text !== '') separator = '\n\n';
        streamed = false;
        return whole;
      }
      case 'tool_call':
        return toolCall(event.callId, event.name, event.input, cwd);
      case 'tool_result':
        return {
          sessionUpdate: 'tool_call_update',
          toolCallId: event.callId,
          status: event.failed ? 'failed' : 'completed',
          content: [{ type: 'content', content: { type: 'text', text: event.text } }],
        };
      default:
        return undefined;
    }
  };
}

export const questionText = ({ question, detail, options }: ShownQuestion): string =>
  [
    [question, detail].filter(Boolean).join('\n\n'),
    ...options.map(
      ({ number, label, description }) => `${number}. ${label}${description ? `: ${description}` : ''}`,
    ),
    `\nAnswer in your next message${options.length > 0 ? ', with a number or your own words' : ''}.`,
  ].join('\n');
