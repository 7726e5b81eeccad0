// Handing over to a newer installed version, at a moment when that interrupts nothing.
import type { Runs } from '../runs/runs.ts';
import { newestApp, runningApp } from '../setup/installed.ts';
import { writeNotice } from '../setup/notice.ts';
import { ForemanError } from '../shared/errors.ts';
import { startDaemon } from './start.ts';

export class Succession {
  readonly #home: string;
  readonly #isIdle: () => boolean;
  readonly #shutDown: () => Promise<void>;
  #hasSuccessor = false;
  #isLeaving = false;
  /** Calls that their callers could not safely send again. */
  #unrepeatable = 0;

  constructor(home: string, runs: Pick<Runs, 'isIdle' | 'changes'>, shutDown: () => Promise<void>) {
    this.#home = home;
    this.#isIdle = () => runs.isIdle && this.#unrepeatable === 0;
    this.#shutDown = shutDown;
    runs.changes.subscribe(() => this.#leaveIfIdle());
  }

  lookForSuccessor(): void {
    this.#hasSuccessor = newestApp(this.#home).folder !== runningApp().folder;
    this.#leaveIfIdle();
  }

  /** A daemon that is told to stop starts no successor. */
  cancel(): void {
    this.#hasSuccessor = false;
  }

  /** Runs a call, unless the handover has begun: its caller then sends it to the new daemon. */
  async admit<Result>(isRepeatable: boolean, call: () => Promise<Result>): Promise<Result> {
    if (this.#isLeaving) throw new ForemanError('updating', 'dsh-foreman is being updated. Try again.');
    if (isRepeatable) return call();
    this.#unrepeatable += 1;
    try {
      return await call();
    } finally {
      this.#unrepeatable -= 1;
      this.#leaveIfIdle();
    }
  }

  #leaveIfIdle(): void {
    if (!this.#hasSuccessor) return;
    // A turn later, so that whatever follows a finished run, such as the next of its batch, has begun.
    setImmediate(() => {
      if (!this.#hasSuccessor || this.#isLeaving || !this.#isIdle()) return;
      this.#isLeaving = true;
      void this.#shutDown();
      // It waits for our lock, then knocks on every open Harness.
      void startDaemon(this.#home);
      writeNotice(this.#home, { outcome: 'updated', clients: [], problems: [] });
    });
  }
}
