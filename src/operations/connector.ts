import { z } from 'zod';
import { formatDuration } from '../shared/duration.ts';
import { clip, oneLine } from '../shared/text.ts';
import { VERSION } from '../shared/version.ts';
import { operation } from './operation.ts';
import { queueOf } from './tasks.ts';

const transportOf = (face: string) => (face === 'http' ? 'http' : 'stdio');
const ownWords = z.string().transform((text) => clip(oneLine(text), 100));

export const connectorStatus = operation({
  name: 'connector_status',
  description: 'Show where the queue is kept, how many tasks it holds, and which clients have connected.',
  input: z.strictObject({}),
  effect: 'reads',
  tool: ['queue'],
  commands: [{ name: 'task info' }],
  async handle(_input, context) {
    const queue = await queueOf(context);
    const now = Date.now();
    return {
      version: VERSION,
      transport: transportOf(context.caller.face),
      engine: queue.engine.kind,
      queueFile: queue.engine.location,
      counts: await queue.counts(),
      clients: context.services.queues.clients
        .list()
        .map((client) => ({ ...client, ageMs: now - client.lastSeenAt })),
    };
  },
  render: ({ version, transport, engine, queueFile, counts, clients }) =>
    [
      `dsh-foreman ${version}`,
      `transport: ${transport}`,
      `queue: ${queueFile} (${engine})`,
      `tasks: ${counts.pending} pending, ${counts.claimed} claimed, ${counts.done} done`,
      clients.length > 0 ? 'clients:' : 'clients: none yet',
      ...clients.map(
        (client) =>
          `  ${client.name} ${client.version} (${client.transport}), first seen ${new Date(client.firstSeenAt).toISOString()}, ` +
          `last ${formatDuration(client.ageMs)} ago, handshakes: ${client.initializations}`,
      ),
    ].join('\n'),
});

export const clientSeen = operation({
  name: 'client_seen',
  description: "Note an MCP client's handshake, for connector_status.",
  input: z.strictObject({ name: ownWords, version: ownWords, protocolVersion: ownWords.optional() }),
  effect: 'changes',
  handle(client, { services, caller }) {
    services.queues.clients.record({ ...client, transport: transportOf(caller.face) });
    return {};
  },
});
