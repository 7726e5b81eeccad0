import { once } from 'node:events';
import { Client } from '../daemon/client.ts';
import { connectorStatus } from '../operations/connector.ts';
import type { LocalContext } from '../operations/operation.ts';
import type { ServeRequest } from '../operations/serve.ts';
import { ForemanError } from '../shared/errors.ts';
import { startHttpServer } from './server.ts';
import { hashToken, Tokens, type Grant } from './tokens.ts';

const MIN_NETWORK_TOKEN_LENGTH = 24;
// Brackets keep it apart from every name that `token create` takes.
const GIVEN_TOKEN: Grant = { name: '(given)', folders: [] };

const isLoopback = (host: string) => /^(localhost|::1|127(\.\d+){3})$/i.test(host);

/** Serves until the caller's signal aborts. */
export async function serve(
  request: ServeRequest,
  { home, caller, signal, call }: LocalContext,
): Promise<void> {
  const given = request.token;
  const isOpen = !isLoopback(request.host);
  if (isOpen && given && given.length < MIN_NETWORK_TOKEN_LENGTH) {
    throw new ForemanError(
      'refused',
      `A token for ${request.host} needs at least ${MIN_NETWORK_TOKEN_LENGTH} characters. Leave it out, and one is made for you.`,
    );
  }
  const { queueFile } = await call(connectorStatus, {});
  const tokens = new Tokens(home);
  const client = new Client(home);
  try {
    const server = await startHttpServer({
      host: request.host,
      port: request.port,
      path: request.path,
      tasksPath: request.tasks_path,
      callsPerMinute: request.rate_limit,
      allowedHosts: request.allow_host,
      allowedOrigins: request.allow_origin,
      findGrant: (token) =>
        given && hashToken(token) === hashToken(given) ? GIVEN_TOKEN : tokens.find(token),
      client,
      owner: caller,
    });
    const fresh = !given && tokens.list().length === 0 && tokens.create({ name: 'default', folders: [] });
    const lines = [
      fresh && `Token, for the queue only, and shown only now: ${fresh}`,
      !fresh && !given && 'Your tokens still work. To make another: dsh-foreman token create NAME',
      isOpen &&
        'Other machines can reach this address, and HTTP is not encrypted: put a TLS proxy in front of it.',
      `Queue: ${queueFile}`,
      `Tasks: POST ${server.origin}${request.tasks_path}`,
      `MCP:   ${server.origin}${request.path}`,
    ];
    console.error(lines.filter(Boolean).join('\n'));
    if (!signal.aborted) await once(signal, 'abort');
    server.close();
  } finally {
    client.close();
    tokens.close();
  }
}
