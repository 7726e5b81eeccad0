import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { isInitializeRequest } from '@modelcontextprotocol/server';
import type { Client } from '../daemon/client.ts';
import { waitLimitFor } from '../mcp/caller.ts';
import { createMcpServer } from '../mcp/server.ts';
import { clientSeen } from '../operations/connector.ts';
import type { CallContext } from '../operations/operation.ts';
import { taskPublish } from '../operations/tasks.ts';
import { senderName, type Caller } from '../shared/caller.ts';
import { codeOf, ForemanError, messageOf, toForemanError, type ErrorCode } from '../shared/errors.ts';
import { parseStrictly } from '../shared/strict-input.ts';
import { admit, rateLimiter, readJson, Rejection, type GateOptions } from './gate.ts';
import { HTTP_TOOLS, restrictedClient, toolsFor } from './grants.ts';
import { McpEndpoint } from './mcp-endpoint.ts';
import type { Grant } from './tokens.ts';

const STATUS_OF: Record<ErrorCode, number> = {
  invalid_input: 400,
  refused: 403,
  not_found: 404,
  conflict: 409,
  internal: 500,
  unavailable: 503,
  disconnected: 503,
  updating: 503,
};

const MAX_BATCH = 100;
const newTask = taskPublish.input.omit({ wait: true, timeout: true });

export interface HttpOptions extends GateOptions {
  host: string;
  port: number;
  path: string;
  tasksPath: string;
  callsPerMinute: number;
  client: Pick<Client, 'call'>;
  /** Whoever started the server. Calls are made with this environment. */
  owner: Caller;
}

function sendJson(response: ServerResponse, status: number, body: object, headers = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

function sendFailure(response: ServerResponse, error: unknown): void {
  const { status, headers, rpcCode, message } =
    error instanceof Rejection
      ? error
      : new Rejection(STATUS_OF[toForemanError(error).code], messageOf(error));
  if (response.headersSent) response.destroy();
  else sendJson(response, status, { jsonrpc: '2.0', id: null, error: { code: rpcCode, message } }, headers);
}

export async function startHttpServer(options: HttpOptions): Promise<{ origin: string; close(): void }> {
  const { client, owner } = options;
  const spend = rateLimiter(options.callsPerMinute);
  const endpoint = new McpEndpoint();

  const callerOf = (grant: Grant, session = '', clientName = ''): Caller => ({
    ...owner,
    face: 'http',
    id: `http:${grant.name}:${(session || clientName).slice(0, 200)}`,
    sender: senderName(clientName || grant.name),
    folder: grant.folders[0] ?? owner.folder,
    folders: grant.folders,
    waitLimitMs: waitLimitFor('', owner.env),
  });
  const contextOf = (grant: Grant): CallContext => ({
    caller: callerOf(grant),
    signal: new AbortController().signal,
    report() {},
  });

  async function publish(request: IncomingMessage, body: unknown, grant: Grant) {
    const task = { key: request.headers['idempotency-key'], ...parseStrictly(newTask, body, 'The body') };
    const { id, publishedAt, queueFile } = await client.call(taskPublish, task, contextOf(grant));
    return { id, publishedAt, queueFile };
  }

  async function answerMcp(request: IncomingMessage, response: ServerResponse, body: unknown, grant: Grant) {
    const handshake = [body].flat().find(isInitializeRequest)?.params;
    if (handshake) {
      const { clientInfo, protocolVersion } = handshake;
      const seen = { name: clientInfo.name, version: clientInfo.version, protocolVersion };
      await client.call(clientSeen, seen, contextOf(grant));
    }
    const factory = (session?: string) =>
      createMcpServer({
        tools: toolsFor(grant),
        moreTools: async () => HTTP_TOOLS,
        listing: grant.folders.length > 0 ? 'all' : 'queue',
        client: restrictedClient(client, grant),
        callerFor: ({ name }) => callerOf(grant, session, name),
      });
    await toNodeHandler({ fetch: (web) => endpoint.answer(web, body, factory) })(request, response, body);
  }

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path] = (request.url ?? '').split('?');
    if (path !== options.path && path !== options.tasksPath) {
      throw new Rejection(
        404,
        `Not found. The routes are POST ${options.path} and POST ${options.tasksPath}.`,
      );
    }
    const grant = admit(request, options);
    spend(grant.name, 1);
    const body = await readJson(request);
    if (path === options.tasksPath) return sendJson(response, 201, await publish(request, body, grant));
    if (Array.isArray(body)) {
      if (body.length === 0 || body.length > MAX_BATCH)
        throw new Rejection(400, `A batch holds 1 to ${MAX_BATCH} messages.`);
      spend(grant.name, body.length - 1);
    }
    return answerMcp(request, response, body, grant);
  }

  const server = createServer((request, response) => {
    route(request, response).catch((error: unknown) => {
      // What is left of the body is dropped, so that a client that is still sending gets to read the answer.
      request.resume();
      sendFailure(response, error);
    });
  });
  await once(server.listen(options.port, options.host), 'listening').catch((error: unknown) => {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw new ForemanError(
      'unavailable',
      `Cannot listen on ${options.host} port ${options.port}: ${cause}. Choose another with --host or --port.`,
    );
  });
  const { address, family, port } = server.address() as AddressInfo;
  return {
    origin: `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`,
    close: () => server.close().closeAllConnections(),
  };
}
