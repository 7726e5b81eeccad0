// The panel's way to the daemon: a relay, on Harness's own port, for the page that is signed in to Harness.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { homedir } from 'node:os';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { callDaemon } from '../daemon/calls.ts';
import type { Overview } from '../overview/types.ts';
import { thisMachine } from '../setup/machine.ts';
import { readNotice } from '../setup/notice.ts';
import { findRuntime } from '../setup/runtime.ts';
import { travellingEnvironment } from '../shared/environment.ts';
import { codeOf, ForemanError, messageOf, toForemanError } from '../shared/errors.ts';
import { foremanHome } from '../shared/home.ts';
import type { DaemonLine } from './daemon-line.ts';
import { guarded } from './guard.ts';
import { service, type Context } from './harness-api.ts';
import { ALLOWED, PANEL_ROUTE, type Push } from './panel-protocol.ts';

const MAX_BODY_BYTES = 64 * 1024;

/** Harness's own check of Host, Origin and sign-in cookie. A version that has none admits nobody. */
function rejectionOf(ctx: Context, request: IncomingMessage): number | undefined {
  const admission = ctx.get('connection')?.admit?.(request);
  if (admission && 'rejection' in admission) return admission.rejection;
  return admission?.peer.principal?.kind === 'owner' ? undefined : 403;
}

function call<Output>(
  { link }: DaemonLine,
  name: string,
  input: unknown,
  signal: AbortSignal,
): Promise<Output> {
  if (!link) throw new ForemanError('disconnected', 'dsh-foreman is not running.');
  const caller = { face: 'panel', id: 'panel', sender: 'panel', folder: homedir(), depth: 0 } as const;
  const context = { caller: { ...caller, env: travellingEnvironment() }, signal, report() {} };
  return callDaemon(link, { callId: randomUUID(), name, input }, context);
}

/** Harness's own executable is not Node, so a Node is found and given a command that needs the daemon. */
async function startDaemon(line: DaemonLine): Promise<object> {
  if (line.link) return {};
  const runtime = await findRuntime(thisMachine());
  if (!runtime)
    throw new ForemanError(
      'unavailable',
      'No Node 22.19 or 24 and later was found. Install it from nodejs.org.',
    );
  const cli = fileURLToPath(new URL('cli.js', import.meta.url));
  const env = { ...travellingEnvironment(), ...runtime.env };
  await promisify(execFile)(runtime.command, [cli, 'runs', '--limit', '1'], {
    env,
    cwd: homedir(),
    windowsHide: true,
  });
  return {};
}

async function relay(
  line: DaemonLine,
  name: string,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<unknown> {
  if (name === 'start') return startDaemon(line);
  if (!Object.hasOwn(ALLOWED, name)) throw new ForemanError('refused', `The panel may not call "${name}".`);
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) {
    throw new ForemanError(
      'invalid_input',
      `The request needs a Content-Length of at most ${MAX_BODY_BYTES}.`,
    );
  }
  return call(line, name, await json(request), signal);
}

async function stream(line: DaemonLine, response: ServerResponse, signal: AbortSignal): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
  const push = (event: Push): unknown => response.write(`data: ${JSON.stringify(event)}\n\n`);
  let seen: string | undefined;
  while (!signal.aborted) {
    const notice = readNotice(foremanHome());
    // Older news was shown by the Harness that made it.
    if (notice && Date.parse(notice.at) > performance.timeOrigin) push({ notice });
    try {
      const overview = await call<Overview>(line, 'panel_overview', { seen }, signal);
      seen = overview.revision;
      push({ overview });
    } catch (error) {
      seen = undefined;
      push(codeOf(error) === 'disconnected' ? { stopped: true } : { error: messageOf(error) });
      const failed = line.link;
      await line.changes.until(() => line.link !== undefined && line.link !== failed, signal);
    }
  }
}

async function serve(
  ctx: Context,
  line: DaemonLine,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const reply = (status: number, body: unknown): void =>
    void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body ?? null));
  const rejection = rejectionOf(ctx, request);
  if (rejection)
    return reply(rejection, { error: 'Only the page that is signed in to Harness may use this.' });
  const closed = new AbortController();
  response.on('close', () => closed.abort());
  const name = request.url?.slice(`/${PANEL_ROUTE}/`.length) ?? '';
  if (request.method === 'GET' && name === 'events') return stream(line, response, closed.signal);
  if (request.method !== 'POST') return reply(405, { error: 'Use POST.' });
  try {
    reply(200, await relay(line, name, request, closed.signal));
  } catch (error) {
    const { code, message } = toForemanError(error);
    reply(code === 'refused' ? 403 : 400, { error: message });
  }
}

export function servePanel(root: Context, line: DaemonLine): void {
  const register = (ctx: Context): unknown =>
    ctx.effect(() =>
      service(ctx, 'webServer').register({
        kind: 'prefix',
        path: `/${PANEL_ROUTE}`,
        handler: guarded(ctx, (request, response) =>
          serve(ctx, line, request, response).finally(() => response.end()),
        ),
      }),
    );
  root.inject(['webServer'], guarded(root, register));
}
