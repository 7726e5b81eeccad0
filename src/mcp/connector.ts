// What the clients of a queue expect beyond its tools.
import {
  CLIENT_INFO_META_KEY,
  type Implementation,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Invoke } from './results.ts';

type NoteClient = (context?: ServerContext) => Promise<void>;

/** Returns the function that tells connector_status of this connection's client, once. */
export function clientNoter(server: Server, invoke: Invoke): NoteClient {
  let noted: Promise<unknown> | undefined;
  async function note({ name, version }: Implementation) {
    const { clientSeen } = await import('../operations/connector.ts');
    await invoke(clientSeen, { name, version, protocolVersion: server.getNegotiatedProtocolVersion() });
  }
  return async (context) => {
    const envelope = context?.mcpReq.envelope as Record<string, Implementation> | undefined;
    const client = envelope?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion();
    // Whatever keeps this from the daemon is reported by the client's own call.
    if (client) await (noted ??= Promise.allSettled([note(client)]));
  };
}

export function serveAsConnector(server: Server, noteClient: NoteClient): void {
  server.oninitialized = () => void noteClient();
  // Some clients ask for these without looking at the capabilities, and give up on an error.
  server.registerCapabilities({ resources: {}, prompts: {} });
  server.setRequestHandler('resources/list', () => ({ resources: [] }));
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [] }));
  server.setRequestHandler('prompts/list', () => ({ prompts: [] }));
}
