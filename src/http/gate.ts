// What every request must pass before its body means anything.
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { MINUTE, SECOND } from '../shared/duration.ts';
import type { Grant } from './tokens.ts';

const MAX_BODY_BYTES = 1024 * 1024;
const PARSE_ERROR = -32_700;

/** A request that is turned away, as its HTTP answer. */
export class Rejection extends Error {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly rpcCode: number;

  constructor(status: number, message: string, { headers = {}, rpcCode = -32_000 } = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
    this.rpcCode = rpcCode;
  }
}

export interface GateOptions {
  allowedHosts: string[];
  allowedOrigins: string[];
  findGrant: (token: string) => Grant | undefined;
}

/** A web page can point a name of its own at this machine, but cannot make an address or our own name its origin. */
function isOurName(name: string, allowed: string[]): boolean {
  return (
    isIP(name.replace(/^\[(.*)]$/, '$1')) !== 0 ||
    ['localhost', hostname().toLowerCase(), ...allowed].includes(name)
  );
}

export function admit({ method, headers }: IncomingMessage, options: GateOptions): Grant {
  if (method !== 'POST') throw new Rejection(405, 'Use POST.', { headers: { allow: 'POST' } });

  const self = URL.parse(`http://${headers.host ?? ''}`);
  if (!self || !isOurName(self.hostname, options.allowedHosts)) {
    throw new Rejection(
      403,
      `The host ${headers.host} is not allowed. Start \`serve\` with --allow-host to add it.`,
    );
  }
  if (headers.origin !== undefined && ![self.origin, ...options.allowedOrigins].includes(headers.origin)) {
    throw new Rejection(
      403,
      `The origin ${headers.origin} is not allowed. Start \`serve\` with --allow-origin to add it.`,
    );
  }

  const token = /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  const grant = token && options.findGrant(token);
  if (grant) return grant;
  throw new Rejection(
    401,
    'Send "Authorization: Bearer <token>", with a token from `dsh-foreman token create`.',
    {
      headers: { 'www-authenticate': 'Bearer' },
    },
  );
}

/** Returns the function that spends some of a token's allowance, which refills evenly over a minute. */
export function rateLimiter(perMinute: number): (name: string, calls: number) => void {
  const msPerCall = MINUTE / perMinute;
  const refilledAt = new Map<string, number>();
  return (name, calls) => {
    const now = performance.now();
    const debtMs = Math.max((refilledAt.get(name) ?? 0) - now, 0) + calls * msPerCall;
    if (debtMs <= MINUTE) return void refilledAt.set(name, now + debtMs);
    throw new Rejection(
      429,
      `This token is past its limit of ${perMinute} calls a minute. Slow down, or raise --rate-limit.`,
      {
        headers: { 'retry-after': Math.ceil((debtMs - MINUTE) / SECOND) },
      },
    );
  };
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  // Destroying the request would take the connection, and our answer, with it.
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw new Rejection(413, 'The body is larger than the limit of 1 MiB.');
    chunks.push(chunk);
  }
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch {
    throw new Rejection(400, 'The body is not JSON in UTF-8.', { rpcCode: PARSE_ERROR });
  }
}
