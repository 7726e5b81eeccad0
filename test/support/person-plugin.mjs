// Loaded into Harness, it calls the services that the window's buttons call, on a test's behalf.
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export function apply(ctx, { portFile }) {
  const server = createServer(async (request, response) => {
    const { service, method, args } = await json(request);
    const call = async () =>
      ctx.get(service)[method](...args, ...(method === 'prompt' ? [new AbortController().signal] : []));
    const reply = await call().then(
      (value) => ({ id: value?.id ?? value?.sessionId }),
      (error) => ({ error: error.message }),
    );
    response.end(JSON.stringify(reply));
  });
  server.listen(0, '127.0.0.1', () => writeFileSync(portFile, String(server.address().port))).unref();
}
