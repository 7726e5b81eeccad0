// The entry that Harness loads. It has no default export and no top-level `inject`: either can break Harness's boot.
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import type { HarnessHost, HostInfo } from '../harness/host.ts';
import { messageOf } from '../shared/errors.ts';
import { VERSION } from '../shared/version.ts';
import { activityMethods } from './activity.ts';
import { offerCallbackTools } from './callback-tools.ts';
import { missingCapabilities } from './capabilities.ts';
import { runCheck } from './checks.ts';
import { DaemonLine, quitHarness } from './daemon-line.ts';
import { delegationMethods } from './delegation.ts';
import { guarded } from './guard.ts';
import { service, type Context } from './harness-api.ts';
import { installFromHarness } from './install.ts';
import { mendWindow } from './mend-window.ts';
import { modelMethods } from './models.ts';
import { servePanel } from './panel-routes.ts';
import { reviewMethod } from './review.ts';
import { sandboxProblem } from './sandbox-probe.ts';
import { sessionMethods } from './sessions.ts';
import { keepSignInSecretInMemory } from './sign-in.ts';
import { recordTurns } from './turn-events.ts';
import { unloadingFinished } from './unload.ts';
import { workspaceMethods } from './workspaces.ts';

export const name = 'dsh-foreman';

// A profile and an overlay may both name the plugin, each with its own copy of this module.
const LOADED = Symbol.for('dsh-foreman.loaded');

function harnessVersion(ctx: Context): string | null {
  try {
    return (createRequire(ctx.baseUrl)('@deepseek-ai/dsh-app-boot/package.json') as { version: string })
      .version;
  } catch {
    return null;
  }
}

function describeHost(ctx: Context, launch: HostInfo['launch']): HostInfo {
  return {
    instance: randomUUID(),
    backend: launch ? 'headless' : 'host',
    profile: ctx.get('profileContext')?.name ?? 'web',
    pid: process.pid,
    dshVersion: harnessVersion(ctx),
    pluginVersion: VERSION,
    shell: ctx.get('shell')?.argv ? 'pwsh' : 'bash',
    missing: missingCapabilities(ctx),
    launch,
  };
}

async function start(ctx: Context): Promise<void> {
  if (Reflect.get(globalThis, LOADED)) return;
  const line = new DaemonLine(ctx);
  ctx.effect(() => {
    Reflect.set(globalThis, LOADED, true);
    return guarded(ctx, () => {
      Reflect.deleteProperty(globalThis, LOADED);
      line.close();
    });
  });
  const windowless = process.env.DSH_FOREMAN_WINDOWLESS;
  const host: HarnessHost = {
    ...workspaceMethods(ctx),
    ...sessionMethods(ctx),
    ...modelMethods(ctx),
    ...activityMethods(ctx),
    ...delegationMethods(ctx, line),
    review: reviewMethod(ctx),
    runCheck: (request, signal) => runCheck(ctx, request, signal),
    windowUrl: async () =>
      service(ctx, 'connection').authenticatedUrl(service(ctx, 'webApp').getAdvertisedUrl()),
    sandboxProblem: () => sandboxProblem(ctx),
    async quit() {
      if (windowless) quitHarness();
    },
  };
  if (!windowless) guarded(ctx, installFromHarness)(ctx);
  guarded(ctx, offerCallbackTools)(ctx, line);
  guarded(ctx, servePanel)(ctx, line);
  await ctx.get('loader')?.await();
  if (windowless) guarded(ctx, keepSignInSecretInMemory)(ctx);
  await mendWindow(ctx).catch((error: unknown) => ctx.logger.warn(`dsh-foreman: ${messageOf(error)}`));
  await line.open(
    windowless ? unloadingFinished(ctx, host) : host,
    describeHost(ctx, windowless ? (JSON.parse(windowless) as HostInfo['launch']) : undefined),
  );
}

export function apply(ctx: Context, config?: { file?: string }): void {
  guarded(ctx, recordTurns)(ctx, config?.file);
  // In a profile with no web host this never fires, and the plugin only records turns.
  guarded(ctx, () => void ctx.inject(['sessionController'], guarded(ctx, start)))();
}
