import { randomUUID } from 'node:crypto';
import { callDaemon } from '../daemon/calls.ts';
import { offerSuccessor } from '../operations/installation.ts';
import type { CallContext } from '../operations/operation.ts';
import { messageOf } from '../shared/errors.ts';
import type { DaemonConnection } from '../shared/handshake.ts';
import { VERSION } from '../shared/version.ts';
import { installApp } from './app.ts';
import { installedApp, isNewer, runningApp } from './installed.ts';
import { thisMachine } from './machine.ts';
import { thisRuntime } from './runtime.ts';

/** Installs this version, on meeting an older daemon, and asks that daemon to give way. Returns what to tell the user. */
export async function offerThisVersion(
  home: string,
  { link, version }: DaemonConnection,
  context: CallContext,
): Promise<string | undefined> {
  try {
    if (isNewer(VERSION, installedApp(home)?.version ?? '0'))
      await installApp(home, runningApp(), thisRuntime(thisMachine()));
    await callDaemon(link, { callId: randomUUID(), name: offerSuccessor.name, input: {} }, context);
    return `dsh-foreman ${VERSION} takes over from ${version} as soon as no run is active.`;
  } catch (error) {
    // A daemon that has just gone was giving way already.
    return link.isOpen ? `${messageOf(error)} Version ${version} goes on serving.` : undefined;
  }
}
