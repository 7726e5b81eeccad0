// The 0.2.1rc2 wheel packs a dependency of its workspace controller where the controller cannot find it, and without
// the controller Harness's page does not load at all.
import { createRequire, registerHooks } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { Context } from './harness-api.ts';

const CONTROLLER = '@deepseek-ai/dsh-api-workspace-controller';
const MISPLACED = '@deepseek-ai/dsh-host-directory-picker';

/** Loads the controller again with that one import redirected. Does nothing on a Harness where it loaded. */
export async function mendWindow(ctx: Context): Promise<void> {
  const entry = [...(ctx.get('loader')?.entries() ?? [])].find(({ options }) => options.name === CONTROLLER);
  if (!entry || entry.disabled || entry.fiber) return;
  const misplaced = pathToFileURL(createRequire(ctx.baseUrl).resolve(MISPLACED)).href;
  const hooks = registerHooks({
    resolve(specifier, context, next) {
      if (specifier === MISPLACED) return { url: misplaced, shortCircuit: true };
      const found = next(specifier, context);
      // Node remembers a failed import by its URL.
      return specifier === CONTROLLER ? { ...found, url: `${found.url}?again` } : found;
    },
  });
  try {
    await entry.refresh();
  } finally {
    hooks.deregister();
  }
}
