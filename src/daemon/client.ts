import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { z } from 'zod';
import { knock, WINDOWLESS_BEACON } from '../harness/beacons.ts';
import type { CallContext, LocalContext, Operation } from '../operations/operation.ts';
import { isNewer } from '../setup/installed.ts';
import { codeOf, ForemanError } from '../shared/errors.ts';
import { connectToDaemon, type DaemonConnection } from '../shared/handshake.ts';
import { parseStrictly } from '../shared/strict-input.ts';
import { VERSION } from '../shared/version.ts';
import { callDaemon } from './calls.ts';
import { logPath, startDaemon } from './start.ts';

const MAX_STARTS = 3;
const MAX_RECONNECTS = 20;

/** A windowless host whose daemon was killed is stopped through a new daemon, which adopts it and its runs. */
export async function adoptOrphan(home: string): Promise<void> {
  if (!existsSync(home) || !(await knock(home, WINDOWLESS_BEACON))) return;
  const running = await connectToDaemon(home);
  if (running) running.link.close();
  else await startDaemon(home);
}

/** How a face runs operations: in its own process, or in the daemon, which it starts and reconnects to as needed. */
export class Client {
  readonly #home: string;
  #daemon: DaemonConnection | undefined;
  #connecting: Promise<DaemonConnection> | undefined;
  #versionMet = VERSION;
  #note: string | undefined;

  constructor(home: string) {
    this.#home = home;
  }

  /** `source` names the tool or command in an error about its input. */
  async call<Schema extends z.ZodObject, Output>(
    operation: Operation<Schema, Output>,
    input: unknown,
    context: CallContext,
    source = operation.name,
  ): Promise<Output> {
    // Bad input is refused here, before it can start a daemon.
    const parsed = parseStrictly(operation.input, input, source);
    if ('handleLocally' in operation) {
      const call: LocalContext['call'] = (other, otherInput, options) =>
        this.call(other, otherInput, { ...context, ...options });
      return operation.handleLocally(parsed, { ...context, home: this.#home, call });
    }
    if (operation.withoutDaemon && !(await this.#running())) return operation.withoutDaemon();
    const call = { callId: randomUUID(), name: operation.name, input };
    for (let reconnects = 0; ; reconnects += 1) {
      const daemon = await (this.#connecting ??= this.#connect().finally(
        () => (this.#connecting = undefined),
      ));
      // Asking about the daemon, or stopping it, must not replace it.
      if (!operation.withoutDaemon) await this.#meet(daemon, context);
      if (!daemon.link.isOpen && reconnects < MAX_RECONNECTS) continue;
      try {
        return await callDaemon<Output>(daemon.link, call, context);
      } catch (error) {
        const repeatable = operation.effect === 'reads' || operation.repeatable;
        const isUpdating = codeOf(error) === 'updating';
        const mayRepeat = isUpdating || (codeOf(error) === 'disconnected' && repeatable);
        if (!mayRepeat || reconnects === MAX_RECONNECTS) throw error;
        if (isUpdating) await daemon.link.closed;
        context.report('the connection was lost; reconnecting');
      }
    }
  }

  close(): void {
    this.#daemon?.link.close();
  }

  /** News of an update, for the face to pass on. Each is given once. */
  takeNote(): string | undefined {
    const note = this.#note;
    this.#note = undefined;
    return note;
  }

  async #meet(daemon: DaemonConnection, context: CallContext): Promise<void> {
    if (daemon.version === this.#versionMet) return;
    this.#versionMet = daemon.version;
    if (isNewer(daemon.version, VERSION))
      this.#note = `dsh-foreman was updated to ${daemon.version}, which now runs the tasks.`;
    else if (isNewer(VERSION, daemon.version))
      this.#note = await (await import('../setup/update.ts')).offerThisVersion(this.#home, daemon, context);
  }

  async #running(): Promise<DaemonConnection | undefined> {
    if (!this.#daemon?.link.isOpen) this.#daemon = await connectToDaemon(this.#home);
    return this.#daemon;
  }

  async #connect(): Promise<DaemonConnection> {
    for (let starts = 0; ; starts += 1) {
      const daemon = await this.#running();
      if (daemon) return daemon;
      if (starts === MAX_STARTS)
        throw new ForemanError('unavailable', `The daemon does not stay up. See ${logPath(this.#home)}.`);
      await startDaemon(this.#home);
    }
  }
}
