import { randomBytes } from 'node:crypto';
import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
  type McpServer,
  type Server,
} from '@modelcontextprotocol/server';
import { z } from 'zod';

const SESSION_HEADER = 'mcp-session-id';

const cancellation = z.object({
  method: z.literal('notifications/cancelled'),
  params: z.object({ requestId: z.union([z.string(), z.number()]) }),
});
const call = z.object({ id: z.union([z.string(), z.number()]) });

/** Builds the server for one request. `session` tells one connection of a client from another, where it can be told. */
export type ServerFactory = (session: string | undefined) => McpServer | Server;

/**
 * Streamable HTTP with no state to lose: each request gets a server of its own. The session id that a handshake
 * returns only labels the client, so that a lease can be tied to it, and stays good across restarts.
 */
export class McpEndpoint {
  readonly #calls = new Map<string, AbortController>();

  async answer(request: Request, body: unknown, factory: ServerFactory): Promise<Response> {
    if (!(await isLegacyRequest(request, body))) {
      return createMcpHandler(() => factory(undefined), { legacy: 'reject' }).fetch(request, {
        parsedBody: body,
      });
    }
    const isHandshake = [body].flat().some(isInitializeRequest);
    const session = isHandshake
      ? randomBytes(16).toString('hex')
      : (request.headers.get(SESSION_HEADER) ?? undefined);
    const response = await this.#answerWithJson(request, body, session, factory(session));
    if (isHandshake && session) response.headers.set(SESSION_HEADER, session);
    return response;
  }

  /** dsh-ai-bridge always answered with plain JSON, whatever the headers said, and its clients rely on that. */
  async #answerWithJson(
    request: Request,
    body: unknown,
    session: string | undefined,
    server: McpServer | Server,
  ) {
    const keyOf = (id: unknown) => JSON.stringify([session, id]);
    const cancelled = cancellation.safeParse(body).data;
    if (cancelled && session) this.#calls.get(keyOf(cancelled.params.requestId))?.abort();

    const key = keyOf(call.safeParse(body).data?.id);
    const cancel = new AbortController();
    const ended = Promise.withResolvers<Response>();
    const end = () => ended.resolve(new Response(null, { status: 202 }));
    for (const signal of [request.signal, cancel.signal]) signal.addEventListener('abort', end);
    this.#calls.set(key, cancel);

    request.headers.set('accept', 'application/json, text/event-stream');
    request.headers.set('content-type', 'application/json');
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    try {
      await server.connect(transport);
      return await Promise.race([transport.handleRequest(request, { parsedBody: body }), ended.promise]);
    } finally {
      this.#calls.delete(key);
      // Closing aborts a call that is still blocked, so that it claims nothing for a client that has left.
      await server.close();
    }
  }
}
