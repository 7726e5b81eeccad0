import { z } from 'zod';
import type { HostInfo } from '../harness/host.ts';
import { operationNamed } from '../operations/index.ts';
import type { Caller } from '../shared/caller.ts';
import { withTimeLimit } from '../shared/changes.ts';
import { ForemanError } from '../shared/errors.ts';
import { challengePeer, confinedError } from '../shared/handshake.ts';
import type { Link } from '../shared/link.ts';
import { parseStrictly } from '../shared/strict-input.ts';
import type { Services } from './services.ts';

const callerSchema = z.object({
  face: z.enum(['cli', 'mcp', 'acp', 'http', 'panel']),
  id: z.string().max(5000),
  sender: z.string().regex(/^[\p{L}\p{N}-]{1,40}$/u),
  folder: z.string().max(4096),
  env: z.record(z.string(), z.string()),
  depth: z.number(),
  waitLimitMs: z
    .number()
    .positive()
    .max(2 ** 31 - 1)
    .optional(),
  readOnly: z.boolean().optional(),
  folders: z.array(z.string()).optional(),
}) satisfies z.ZodType<Caller>;

const hostSchema = z.object({
  instance: z.string(),
  backend: z.enum(['host', 'headless']),
  profile: z.string(),
  pid: z.int().positive(),
  dshVersion: z.string().nullable(),
  pluginVersion: z.string(),
  shell: z.enum(['bash', 'pwsh']),
  missing: z.array(z.string()),
  launch: z.record(z.string(), z.string()).optional(),
}) satisfies z.ZodType<HostInfo>;

const envelope = z.object({
  callId: z.string().max(200),
  name: z.string().max(200),
  input: z.unknown(),
  caller: callerSchema,
});

/** Serves one connection: a face making calls, or a plugin, which may do both. */
export function servePeer(link: Link, services: Services, onHost: (info: HostInfo) => void): void {
  const isTrusted = challengePeer(link, services.home);
  const interrupts = new Map<string, AbortController>();

  link.handle('attachHost', (params: unknown) => {
    if (!isTrusted()) throw confinedError(services.home);
    const info = parseStrictly(hostSchema, params, 'The host');
    services.hosts.attach(link, info);
    onHost(info);
  });

  link.listen<{ callId: string }>('interrupt', ({ callId }) => interrupts.get(callId)?.abort('interrupt'));

  link.handle('call', async (params: unknown, detached) => {
    const { callId, name, input, caller: claimed } = parseStrictly(envelope, params, 'The call');
    const operation = operationNamed(name);
    if (!operation || !('handle' in operation)) {
      throw new ForemanError(
        'unavailable',
        `The running daemon has no "${name}". Run "dsh-foreman daemon stop" and try again.`,
      );
    }
    if (operation.effect !== 'reads' && !isTrusted()) throw confinedError(services.home);
    // Even a read can start Harness, and a confined caller must not choose the program or its settings.
    const { DSH_FOREMAN_QUEUE_URL = '' } = claimed.env;
    const caller: Caller = isTrusted()
      ? claimed
      : { ...claimed, env: { DSH_FOREMAN_QUEUE_URL }, confined: true };
    const report = (line: string) => link.notify('progress', { callId, line });
    const interrupt = new AbortController();
    interrupts.set(callId, interrupt);
    try {
      return await services.succession.admit(
        operation.effect === 'reads' || operation.repeatable === true,
        () =>
          withTimeLimit(AbortSignal.any([detached, interrupt.signal]), caller.waitLimitMs, (signal) =>
            operation.handle(parseStrictly(operation.input, input, name), {
              services,
              caller,
              callId,
              signal,
              report,
            }),
          ),
      );
    } finally {
      interrupts.delete(callId);
    }
  });
}
