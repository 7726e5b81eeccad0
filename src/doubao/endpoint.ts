import { z } from 'zod';
import { SECOND } from '../shared/duration.ts';

const version = z.object({ Browser: z.string().default(''), webSocketDebuggerUrl: z.url() });
const pages = z.array(z.object({ id: z.string(), type: z.string(), title: z.string(), url: z.string() }));

export interface Endpoint {
  browser: string;
  socketUrl: string;
  targets: z.output<typeof pages>;
}

/** What answers on a debug port of this machine; undefined if that is nothing, or not a browser. */
export async function probeEndpoint(port: number): Promise<Endpoint | undefined> {
  const origin = `127.0.0.1:${port}`;
  const get = async (path: string): Promise<unknown> => {
    const options = { redirect: 'error', signal: AbortSignal.timeout(5 * SECOND) } as const;
    return (await fetch(`http://${origin}/json/${path}`, options)).json();
  };
  try {
    const { Browser, webSocketDebuggerUrl } = version.parse(await get('version'));
    // Only the path is taken from the answer, so that it cannot send us to another machine.
    const socketUrl = `ws://${origin}${new URL(webSocketDebuggerUrl).pathname}`;
    return { browser: Browser, socketUrl, targets: pages.parse(await get('list')) };
  } catch {
    // A closed port, a silent one and another kind of server all mean the same to the caller.
    return undefined;
  }
}
