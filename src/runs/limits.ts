import { formatDuration } from '../shared/duration.ts';
import { tokensOfTasks } from './batch/batch.ts';
import { sumTokens, type Ending, type Run } from './run.ts';
import type { Tally } from './tally.ts';

/** A batch's budget covers its tasks. */
export function overBudget({ task: { maxTokens }, batch }: Run, tally: Tally): Required<Ending> | undefined {
  const { input, cached, output } = sumTokens(tokensOfTasks(batch));
  const used = tally.totalTokens + input + cached + output;
  if (!maxTokens || used <= maxTokens) return undefined;
  const error = `The run used ${used} tokens of a budget of ${maxTokens}. Raise max_tokens, or split the task.`;
  return { state: 'failed', reason: 'token_budget', error };
}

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
    const { noProgressMs } = this.#run.task;
    const overrun = overBudget(this.#run, tally);
    if (overrun) this.#stop(overrun.reason, overrun.error);
    this.pause();
    // A silent reviewer ends only the review.
    if (!noProgressMs || !tally.awaitsModel || this.#run.stage === 'measuring') return;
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
