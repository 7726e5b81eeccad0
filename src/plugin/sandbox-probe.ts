import { messageOf } from '../shared/errors.ts';
import { service, type Context } from './harness-api.ts';

const PROBE_LIMIT_MS = 30_000;

/** Has Harness choose a sandbox for a command that is never run. It tries each kind for real, and throws if none works. */
export async function sandboxProblem(ctx: Context): Promise<string | null> {
  try {
    const policy = { mode: 'workspace-write', workspaceRoot: process.cwd() };
    await service(ctx, 'sandbox').confine([process.execPath], policy, AbortSignal.timeout(PROBE_LIMIT_MS));
    return null;
  } catch (error) {
    return messageOf(error);
  }
}
