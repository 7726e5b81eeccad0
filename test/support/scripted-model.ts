// A model on loopback that speaks the Messages protocol, which both Harness and Claude Code use.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export const say = (text) => ({ text });
export const call = (name, input) => ({ calls: [{ name, input }] });
export const write = (path, content) => call('write', { file_path: path, content });
export const shell = (command, options = {}) =>
  call(process.platform === 'win32' ? 'pwsh' : 'bash', { description: 'Run a command', command, ...options });
export const httpError = (status, message, headers) => ({ status, message, headers });
/** A step that never answers, as a stalled API does. */
export const stall = () => new Promise(() => {});

const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
const textOf = (message) =>
  blocksOf(message)
    .map((block) =>
      block.type === 'tool_result' ? textOf({ content: block.content ?? '' }) : (block.text ?? ''),
    )
    .join('\n');

function stream(response, model, { text, calls = [], usage }) {
  const send = (type, data) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const blocks = calls.map(({ name, input }) => [
    { type: 'tool_use', id: `toolu_${randomUUID().replaceAll('-', '')}`, name, input: {} },
    { type: 'input_json_delta', partial_json: JSON.stringify(input) },
  ]);
  if (text !== undefined)
    blocks.unshift([
      { type: 'text', text: '' },
      { type: 'text_delta', text },
    ]);
  const tokens = { input_tokens: 100, cache_read_input_tokens: 400, output_tokens: 10, ...usage };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: {
      id: `msg_${randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model,
      content: [],
      usage: tokens,
    },
  });
  for (const [index, [start, delta]] of blocks.entries()) {
    send('content_block_start', { index, content_block: start });
    send('content_block_delta', { index, delta });
    send('content_block_stop', { index });
  }
  send('message_delta', {
    delta: { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' },
    usage: tokens,
  });
  send('message_stop', {});
  response.end();
}

/**
 * `model.on(trigger, ...steps)` scripts the replies to a user message that contains `trigger`: one step for each
 * request after it, then "Done.". The newest triggering message decides; among its triggers, the latest script.
 * A step is a reply, or a function (which may be async) from the request to a reply.
 */
export async function startScriptedModel() {
  const scripts = [];
  const requests = [];

  function replyTo(request) {
    let position = 0;
    for (const message of request.body.messages.toReversed()) {
      if (message.role === 'assistant') position += 1;
      if (message.role !== 'user') continue;
      const typed = textOf({ content: blocksOf(message).filter((block) => block.type === 'text') });
      const script = scripts.findLast(({ trigger }) => typed.includes(trigger));
      if (!script) continue;
      const step = script.steps[position] ?? say('Done.');
      return typeof step === 'function' ? step(request) : step;
    }
    return say('Done.');
  }

  async function serve(incoming, response) {
    if (!incoming.url.split('?')[0].endsWith('/messages')) return response.writeHead(404).end();
    const body = await json(incoming);
    // Requests with no tools are side requests, such as for a session's title.
    if (!body.tools?.length) return stream(response, body.model, say('Scripted session'));
    const request = {
      body,
      headers: incoming.headers,
      /** Resolves when the reply is over, or its client has gone. */
      closed: new Promise((resolve) => response.once('close', resolve)),
      tools: body.tools.map((tool) => tool.name),
      text: body.messages.map(textOf).join('\n'),
      last: textOf(body.messages.findLast((message) => message.role === 'user')),
    };
    requests.push(request);
    const reply = await replyTo(request);
    if (!reply.status) return stream(response, body.model, reply);
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
    response.end(JSON.stringify({ type: 'error', error: { type: 'api_error', message: reply.message } }));
  }

  const server = createServer((incoming, response) =>
    serve(incoming, response).catch((error) => response.destroy(error)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    on: (trigger, ...steps) => void scripts.push({ trigger, steps }),
    requestsWith: (text) => requests.filter((request) => request.text.includes(text)),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
