// The panel's way to the daemon: a relay, on Harness's own port, for the page that is signed in to Harness.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { homedir } from 'node:os';
import { json } from 'node:stream/consumers';
import { callDaemon } from '../daemon/calls.ts';
import type { Overview } from '../overview/types.ts';
import { readNotice } from '../setup/notice.ts';
import { travellingEnvironment } from '../shared/environment.ts';
import { codeOf, ForemanError, messageOf, toForemanError } from '../shared/errors.ts';
import { foremanHome } from '../shared/home.ts';
import type { DaemonLine } from './daemon-line.ts';
import { usersEnvironment } from './environment.ts';
import { guarded } from './guard.ts';
import { service, type Context } from './harness-api.ts';
import { runCommand, whenInstalled } from './install.ts';
import { ALLOWED, PANEL_ROUTE, SETUP_CHOICES, type Commands, type Push } from './panel-protocol.ts';

const MAX_BODY_BYTES = 64 * 1024;

/** Harness's own check of Host, Origin and sign-in cookie. A version that has none admits nobody. */
function rejectionOf(ctx: Context, request: IncomingMessage): number | undefined {
  const admission = ctx.get('connection')?.admit?.(request);
  if (admission && 'rejection' in admission) return admission.rejection;
  return admission?.peer.principal?.kind === 'owner' ? undefined : 403;
}

function call<Output>(
  ctx: Context,
  { link }: DaemonLine,
  name: string,
  input: unknown,
  signal: AbortSignal,
): Promise<Output> {
  if (!link) throw new ForemanError('disconnected', 'dsh-foreman is not running.');
  const caller = { face: 'panel', id: 'panel', sender: 'panel', folder: homedir(), depth: 0 } as const;
  const context = {
    caller: { ...caller, env: travellingEnvironment(usersEnvironment(ctx)) },
    signal,
    report() {},
  };
  return callDaemon(link, { callId: randomUUID(), name, input }, context);
}

const COMMAND_LINES: Record<keyof Commands, (input: Record<string, unknown>) => string[]> = {
  start: () => ['daemon', 'start'],
  doctor: () => ['doctor'],
  list: () => ['setup', '--list'],
  register: ({ client }) => ['setup', '--yes', `--client=${String(client)}`],
  choose({ choice, on }) {
    const known = SETUP_CHOICES.find((name) => name === choice);
    if (!known)
      throw new ForemanError('invalid_input', `The choice must be one of ${SETUP_CHOICES.join(', ')}.`);
    // `--auto` keeps a choice from also registering other clients, but an older bridge may be in any of them.
    return ['setup', '--yes', `--${on ? '' : 'no-'}${known}`, ...(known === 'replace' ? [] : ['--auto'])];
  },
  uninstall: () => ['uninstall', '--yes'],
};

async function relay(
  ctx: Context,
  line: DaemonLine,
  name: string,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<unknown> {
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) {
    throw new ForemanError(
      'invalid_input',
      `The request needs a Content-Length of at most ${MAX_BODY_BYTES}.`,
    );
  }
  const input = await json(request);
  if (Object.hasOwn(ALLOWED, name)) return call(ctx, line, name, input, signal);
  const commandLine = new Map(Object.entries(COMMAND_LINES)).get(name);
  if (!commandLine) throw new ForemanError('refused', `The panel may not call "${name}".`);
  const output = await runCommand<{ error?: string; findings?: unknown }>(ctx, commandLine(Object(input)));
  // Doctor's report has an `error` too, when it has found a problem.
  if (output.error && !('findings' in output)) throw new ForemanError('unavailable', output.error);
  return output;
}

async function stream(
  ctx: Context,
  line: DaemonLine,
  response: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
  const push = (event: Push): unknown =>
    signal.aborted || response.write(`data: ${JSON.stringify(event)}\n\n`);
  const pushNotice = (): void => {
    const notice = readNotice(foremanHome());
    // Older news was shown by the Harness that was open then.
    if (notice && Date.parse(notice.at) > performance.timeOrigin) push({ notice });
  };
  void whenInstalled().then(guarded(ctx, pushNotice));
  const backend = process.env.DSH_FOREMAN_WINDOWLESS ? 'headless' : 'host';
  let seen: string | undefined;
  while (!signal.aborted) {
    const { link } = line;
    // A new daemon may be a new version.
    if (seen === undefined) guarded(ctx, pushNotice)();
    try {
      const overview = await call<Overview>(ctx, line, 'panel_overview', { seen }, signal);
      seen = overview.revision;
      push({ overview, backend });
    } catch (error) {
      seen = undefined;
      push(codeOf(error) === 'disconnected' ? { stopped: true } : { error: messageOf(error) });
      await line.changes.until(() => line.link !== undefined && line.link !== link, signal);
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
  if (request.method === 'GET' && name === 'events') return stream(ctx, line, response, closed.signal);
  if (request.method !== 'POST') return reply(405, { error: 'Use POST.' });
  try {
    reply(200, await relay(ctx, line, name, request, closed.signal));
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
