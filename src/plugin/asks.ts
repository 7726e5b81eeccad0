import { randomUUID } from 'node:crypto';
import type { Ask, HarnessHost } from '../harness/host.ts';
import { unlessAborted } from '../shared/changes.ts';
import { codeOf } from '../shared/errors.ts';
import type { AskRequest, Context } from './harness-api.ts';

interface OpenAsk {
  sessionId: string;
  ask: Ask;
  settle(outcome: unknown): void;
}

/**
 * Shares questions and approvals between the window and the daemon. The first answer wins.
 * A person's own session counts too: a steer may join its turn while it is already asking.
 */
export class Asks {
  readonly #open = new Map<string, OpenAsk>();
  readonly #isDelegated: (sessionId: string) => boolean;
  readonly #changed: (sessionId: string) => void;

  constructor(
    ctx: Context,
    isDelegated: (sessionId: string) => boolean,
    changed: (sessionId: string) => void,
  ) {
    this.#isDelegated = isDelegated;
    this.#changed = changed;
    const options = { global: true, prepend: true };
    ctx.on(
      'user-questions/request',
      (request, next) => {
        if (!request.agent) return next();
        const ask: Ask = { id: randomUUID(), kind: 'question', questions: request.questions };
        return this.#share(request.agent.id, ask, request, next);
      },
      options,
    );
    ctx.on(
      'approval/request',
      (request, next) => {
        if (!request.agent) return next();
        const { toolName: tool, callId, reason } = request;
        return this.#share(
          request.agent.id,
          { id: randomUUID(), kind: 'approval', tool, callId, reason },
          request,
          next,
        );
      },
      options,
    );
  }

  of(sessionId: string): Ask[] {
    return [...this.#open.values()].filter((open) => open.sessionId === sessionId).map(({ ask }) => ask);
  }

  settle: HarnessHost['settleAsk'] = async ({ askId, answer }) => {
    const open = this.#open.get(askId);
    if (!open || (open.ask.kind === 'question') !== Array.isArray(answer)) return false;
    this.#open.delete(askId);
    if (Array.isArray(answer)) open.settle({ answers: answer });
    else open.settle(answer === 'allow' ? 'allowed-once' : 'rejected');
    return true;
  };

  async #share(
    sessionId: string,
    ask: Ask,
    request: AskRequest,
    askWindow: () => Promise<unknown>,
  ): Promise<unknown> {
    const turn = request.signal ?? new AbortController().signal;
    const card = new AbortController();
    const { promise, resolve, reject } = Promise.withResolvers();
    // The window removes its card when the request's signal aborts.
    Reflect.set(request, 'signal', AbortSignal.any([turn, card.signal]));
    // With no window to ask, Harness answers "unavailable" or NO_PROVIDER, and a run's caller is still waited for.
    Promise.resolve()
      .then(askWindow)
      .then(
        (outcome) => (outcome === 'unavailable' && this.#isDelegated(sessionId)) || resolve(outcome),
        (error: unknown) =>
          (codeOf(error) === 'NO_PROVIDER' && this.#isDelegated(sessionId)) || reject(error),
      );
    this.#open.set(ask.id, { sessionId, ask, settle: resolve });
    this.#changed(sessionId);
    try {
      return await unlessAborted(promise, turn);
    } finally {
      this.#open.delete(ask.id);
      Reflect.set(request, 'signal', turn);
      card.abort();
      this.#changed(sessionId);
    }
  }
}
