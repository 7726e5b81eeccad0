import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { z } from 'zod';
import { knock, WINDOWLESS_BEACON } from '../harness/beacons.ts';
import type { CallContext, LocalContext, Operation } from '../operations/operation.ts';
import { travellingEnvironment } from '../shared/environment.ts';
import { codeOf, ForemanError } from '../shared/errors.ts';
import { confinedError, connectToDaemon, isWriteDenied } from '../shared/handshake.ts';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../shared/home.ts';
import type { Link } from '../shared/link.ts';
import { parseStrictly } from '../shared/strict-input.ts';
import { callDaemon } from './calls.ts';

const MAX_STARTS = 3;
const MAX_RECONNECTS = 20;

const logPath = (home: string) => join(home, 'daemon.log');

function openLog(home: string): number {
  try {
    mkdirSync(home, PRIVATE_FOLDER);
    return openSync(logPath(home), 'a', PRIVATE_FILE.mode);
  } catch (error) {
    throw isWriteDenied(error) ? confinedError(home) : error;
  }
}

/** Resolves when some daemon is listening: this one, or the one that beat it. */
async function startDaemon(home: string): Promise<void> {
  const { spawn } = await import('node:child_process');
  const log = openLog(home);
  const child = spawn(
    process.execPath,
    [fileURLToPath(new URL('cli.js', import.meta.url)), 'daemon', 'run'],
    {
      cwd: home,
      env: { ...travellingEnvironment(), DSH_FOREMAN_HOME: home },
      stdio: ['ignore', 'ignore', log, 'ipc'],
      detached: true,
      windowsHide: true,
    },
  );
  closeSync(log);
  const [outcome] = (await Promise.race([once(child, 'message'), once(child, 'disconnect')])) as [
    { error?: string }?,
  ];
  child.unref();
  if (outcome?.error) throw new ForemanError('unavailable', `The daemon could not start: ${outcome.error}`);
}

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
  #link: Link | undefined;
  #connecting: Promise<Link> | undefined;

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
      const link = await (this.#connecting ??= this.#connect().finally(() => (this.#connecting = undefined)));
      try {
        return await callDaemon<Output>(link, call, context);
      } catch (error) {
        const repeatable = operation.effect === 'reads' || operation.repeatable;
        if (codeOf(error) !== 'disconnected' || !repeatable || reconnects === MAX_RECONNECTS) throw error;
        context.report('the connection was lost; reconnecting');
      }
    }
  }

  close(): void {
    this.#link?.close();
  }

  async #running(): Promise<Link | undefined> {
    if (!this.#link?.isOpen) this.#link = (await connectToDaemon(this.#home))?.link;
    return this.#link;
  }

  async #connect(): Promise<Link> {
    for (let starts = 0; ; starts += 1) {
      const link = await this.#running();
      if (link) return link;
      if (starts === MAX_STARTS)
        throw new ForemanError('unavailable', `The daemon does not stay up. See ${logPath(this.#home)}.`);
      await startDaemon(this.#home);
    }
  }
}
