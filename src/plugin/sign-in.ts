import { randomBytes } from 'node:crypto';
import { service, type Context } from './harness-api.ts';

/**
 * Harness signs its cookies with a secret that it saves in a file, and a sandboxed worker can read any file.
 * The port of the windowless host is our doing, so there the secret is one that exists only in memory.
 */
export function keepSignInSecretInMemory(ctx: Context): void {
  const { browserAuth } = service(ctx, 'connection');
  if (browserAuth?.secret) browserAuth.secret = randomBytes(browserAuth.secret.length);
}
