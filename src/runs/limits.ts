import { formatDuration } from '../shared/duration.ts';
import type { Ending, Run } from './run.ts';
import type { Tally } from './tally.ts';

/** Stops a run at its deadline, past its token budget, or when the model has gone silent. */
export class Limits {
  readonly #run: Run;
  readonly #stop: (reason: Ending['reason'], error: string) => void;
  readonly #deadline: NodeJS.Timeout | undefined;
  #silence: NodeJS.Timeout | undefined;

  constructor(run: Run, stop: (ending: Ending) => void) {
    this.#run = run;
    this.#stop = (reason, error) => stop({ state: 'failed', reason, error });
    const { timeoutMs } = run.task;
    if (!timeoutMs) return;
    const error = `The run passed its deadline of ${formatDuration(timeoutMs)}. Raise timeout, or split the task.`;
    this.#deadline = setTimeout(
      () => this.#stop('timeout', error),
      Math.max(0, run.clockFrom + timeoutMs - Date.now()),
    );
  }

  /** Call on every sign of life from the session. */
  observe(tally: Tally): void {
    const { maxTokens, noProgressMs } = this.#run.task;
    if (maxTokens && tally.totalTokens > maxTokens) {
      this.#stop(
        'token_budget',
        `The run used ${tally.totalTokens} tokens of a budget of ${maxTokens}. Raise max_tokens, or split the task.`,
      );
    }
    this.pause();
    if (!noProgressMs || !tally.awaitsModel) return;
    const error = `The model sent nothing for ${formatDuration(noProgressMs)}. Check the provider, then resume the run.`;
    this.#silence = setTimeout(() => this.#stop('no_progress', error), noProgressMs);
  }

  pause(): void {
    clearTimeout(this.#silence);
  }

  clear(): void {
    clearTimeout(this.#deadline);
    this.pause();
  }
}
