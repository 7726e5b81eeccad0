import type { ConnectedHost } from '../harness/connected-host.ts';
import { REQUEST_PREFIX, type Ask, type SessionEvent } from '../harness/host.ts';
import { killSessionProcesses } from '../harness/processes.ts';
import { Changes } from '../shared/changes.ts';
import { SECOND } from '../shared/duration.ts';
import { codeOf, ForemanError, messageOf } from '../shared/errors.ts';
import { finishEvidence, leaveSession } from './closing.ts';
import type { RunContext, RunServices } from './context.ts';
import { Limits } from './limits.ts';
import { resumePrompt } from './messages.ts';
import { rejoinSession } from './rejoin.ts';
import type { Ending, Prompt, Run } from './run.ts';
import { advance } from './stages.ts';
import { Tally } from './tally.ts';

const MAX_RESTARTS = 2;
const CLOSING_LIMIT_MS = 5 * SECOND;

export interface Audience {
  changed(): void;
  progressed(run: Run, line: string): void;
  heard(run: Run, event: SessionEvent): void;
  ended(conductor: Conductor): void;
}

/** Takes one run from where it stands to its end, through the loss and restart of its host. */
export class Conductor implements RunContext {
  readonly home;
  readonly store;
  readonly snapshots;
  readonly copies;
  readonly queues;
  readonly hosts;
  readonly runs;
  readonly run: Run;
  readonly changes = new Changes();
  /** The caller's, in memory only. After a crash it is that of whoever next asks about the run. */
  env: Record<string, string>;
  tally: Tally;
  readonly #audience: Audience;
  readonly #stopper = new AbortController();
  readonly #limits: Limits;
  #host: ConnectedHost | undefined;
  #unlisten: (() => void) | undefined;
  #delivery: Promise<unknown> = Promise.resolve();
  #caughtUp = false;
  #started = false;
  #closing = false;

  /** Takes over the hold on `host`, if one is given. */
  constructor(
    run: Run,
    env: Record<string, string>,
    resources: RunServices,
    audience: Audience,
    host?: ConnectedHost,
  ) {
    ({ home: this.home, store: this.store, snapshots: this.snapshots, hosts: this.hosts } = resources);
    ({ copies: this.copies, queues: this.queues, runs: this.runs } = resources);
    this.run = run;
    this.env = env;
    this.#audience = audience;
    this.#host = host;
    this.tally = new Tally(run.sessionId, run.createdAt);
    this.#limits = new Limits(run, (ending) => this.stop(ending));
    if (run.stopping) this.#stopper.abort();
  }

  get host(): ConnectedHost {
    if (!this.#host)
      throw new ForemanError('disconnected', 'Harness is not connected. Try again in a moment.');
    return this.#host;
  }

  get signal(): AbortSignal {
    return this.#stopper.signal;
  }

  /** Whether a steer can still become part of this run. */
  get isJoinable(): boolean {
    return !this.#closing && !this.signal.aborted;
  }

  /** A recovered run takes a moment to find its host, and to learn which asks are still open. */
  async untilCaughtUp(): Promise<void> {
    await this.changes.until(
      () => this.#caughtUp || !this.isJoinable || this.run.stage === 'preparing',
      this.signal,
    );
  }

  save(): void {
    this.store.save(this.run);
    this.#audience.changed();
  }

  report(line: string): void {
    this.#audience.progressed(this.run, line);
  }

  start(): void {
    if (this.#started) return;
    this.#started = true;
    void this.#conduct().then((ending) => this.#close(ending));
  }

  /** The first stop wins. The run has ended, with its evidence, when its state says so. */
  stop(ending: Ending): void {
    if (!this.isJoinable) return;
    this.run.stopping = ending;
    this.#stopper.abort();
    this.#host?.dropIfFrozen();
    this.#trySave();
    this.start();
  }

  /** For a run that has not started, and now never will on its own. */
  abandon(): void {
    this.#started = true;
    this.#limits.clear();
    this.#dropHost();
  }

  async watch(): Promise<void> {
    if (this.#unlisten) return;
    const { run, host } = this;
    const since = run.startedAt ?? run.createdAt;
    let early: SessionEvent[] | undefined = [];
    this.#unlisten = host.listen(run.sessionId, (event) =>
      early ? early.push(event) : this.#receive(event),
    );
    const { events, asks } = await host.call('watch', {
      sessionId: run.sessionId,
      depth: run.depth + 1,
      since: run.hostInstance === undefined ? undefined : since,
    });
    this.tally = new Tally(run.sessionId, since);
    run.transcript = this.tally.transcript;
    for (const event of events) this.tally.add(event);
    const pending: SessionEvent[] = [{ type: 'asks', asks }, ...early];
    early = undefined;
    this.#caughtUp = true;
    for (const event of pending) this.#receive(event);

    if (run.hostInstance === host.info.instance) return;
    if (run.hostInstance !== undefined) await this.#afterRestart();
    run.hostInstance = host.info.instance;
    this.save();
  }

  deliver(): Promise<void> {
    const delivery = this.#delivery.then(async () => {
      const { run } = this;
      for (const [index, prompt] of run.prompts.entries()) {
        if (prompt.sent || run.stage !== 'working' || !this.#caughtUp || this.signal.aborted) continue;
        const { sessionId } = run;
        const { text, model, goal, steer = false } = prompt;
        if (model) await this.host.call('selectModel', { sessionId, model });
        if (goal) await this.host.call('pursueGoal', { sessionId, objective: text });
        else
          await this.host.call('prompt', {
            sessionId,
            requestId: this.#requestId(prompt, index),
            text,
            steer,
          });
        prompt.sent = true;
        this.save();
      }
    });
    this.#delivery = Promise.allSettled([delivery]);
    return delivery;
  }

  #requestId({ sender }: Prompt, index: number): string {
    return `${REQUEST_PREFIX}${sender}:${this.run.id}:${index}`;
  }

  /** A restarted Harness has its log, but runs nothing until it is told to. */
  async #afterRestart(): Promise<void> {
    const { run } = this;
    if (run.stage !== 'working') return;
    for (const [index, prompt] of run.prompts.entries()) {
      if (!prompt.goal) prompt.sent = this.tally.hasDelivered(this.#requestId(prompt, index));
    }
    // A message that is sent again may be one that Harness still holds in its inbox, and would not wake it.
    if (run.prompts.at(-1)?.text !== resumePrompt(run.task).text || run.prompts.at(-1)?.sent) {
      run.prompts.push({ ...resumePrompt(run.task), steer: true });
    }
    if (run.prompts.some(({ goal, sent }) => goal && sent))
      await this.host.call('pursueGoal', { sessionId: run.sessionId });
  }

  #receive(event: SessionEvent): void {
    this.#audience.heard(this.run, event);
    if (event.type === 'text') return;
    if (event.type === 'asks') this.#setAsk(event.asks[0]);
    else if (event.type !== 'streaming') {
      const seen = this.tally.add(event);
      if (seen && seen.type !== 'tool_result')
        this.report(seen.type === 'human_input' ? `typed in Harness: ${seen.text}` : seen.text);
      if (event.type === 'reply') this.#audience.changed();
    }
    this.#limits.observe(this.tally);
    this.changes.announce();
  }

  #setAsk(ask: Ask | undefined): void {
    const { run } = this;
    if (ask?.id === run.ask?.id) {
      if (ask) run.state = 'waiting';
      return;
    }
    const question =
      ask?.kind === 'question' ? ask.questions.map((entry) => entry.question).join(' ') : ask?.reason;
    this.tally.note(ask ? 'question' : 'question_answered', question ?? '');
    run.ask = ask?.kind === 'approval' ? { ...ask, input: this.tally.inputOf(ask.callId) } : ask;
    run.heldAnswers = undefined;
    if (ask || run.state === 'waiting') run.state = ask ? 'waiting' : 'running';
    this.#trySave();
  }

  /** For changes that a new daemon can do without, made where nobody could be told of a failure. */
  #trySave(): void {
    try {
      this.save();
    } catch (error) {
      console.error(`Could not store ${this.run.id}: ${messageOf(error)}`);
      this.#audience.changed();
    }
  }

  #dropHost(): void {
    this.#unlisten?.();
    this.#unlisten = undefined;
    this.#caughtUp = false;
    if (this.#host) this.hosts.release(this.#host);
    this.#host = undefined;
  }

  /** The host died: its commands have not, and the last of its events may never have been logged. */
  async #hostLost(): Promise<void> {
    this.#limits.pause();
    this.#dropHost();
    if (this.run.stage === 'preparing' && this.run.task.checks.length === 0) return;
    if (this.run.openSpan) this.run.openSpan.blind = true;
    await killSessionProcesses(this.run.sessionId);
  }

  async #connect(): Promise<void> {
    const { run } = this;
    if (!this.#host?.link.isOpen) {
      this.#dropHost();
      this.#host = (await rejoinSession(run, this, this.hosts)).host;
    }
    const { host } = this;
    if (run.hostInstance !== undefined && run.hostInstance !== host.info.instance) {
      if (run.openSpan) run.openSpan.blind = true;
      await killSessionProcesses(run.sessionId);
    }
  }

  async #conduct(): Promise<Ending> {
    const { run } = this;
    const unsubscribe = this.hosts.changes.subscribe(() => this.changes.announce());
    try {
      for (;;) {
        try {
          if (run.remote && run.copy) {
            const { conductRemotely } = await import('../queue/fleet/remote-run.ts');
            return await conductRemotely(this, run.remote, run.copy);
          }
          if (!run.stopping || run.stage !== 'preparing') await this.#connect();
          if (run.stopping) return run.stopping;
          return await advance(this);
        } catch (error) {
          if (run.stopping) return run.stopping;
          const link = this.#host?.link;
          if (link && codeOf(error) !== 'disconnected')
            return { state: 'failed', reason: 'runtime_error', error: messageOf(error) };
          // A Harness that is closing ends its turns before it drops the connection.
          await this.changes.until(() => !link?.isOpen, undefined, CLOSING_LIMIT_MS);
          await Promise.allSettled([this.#hostLost()]);
          if (link && run.backend === 'headless' && run.restarts < MAX_RESTARTS) {
            run.restarts += 1;
            this.report('Harness stopped; restarting it');
            continue;
          }
          const cause = link
            ? `Harness ${run.backend === 'host' ? 'closed' : 'kept stopping'} during the run.`
            : messageOf(error);
          return {
            state: 'interrupted',
            reason: 'interrupted',
            error: `${cause} Continue with "dsh-foreman resume ${run.id}" or dsh_resume.`,
          };
        }
      }
    } finally {
      this.#closing = true;
      unsubscribe();
      this.changes.announce();
    }
  }

  async #close(ending: Ending): Promise<void> {
    const { run } = this;
    this.#limits.clear();
    // The host may be gone. What was measured holds all the same.
    await Promise.allSettled([this.#delivery.then(() => leaveSession(this, ending))]);
    if (run.openSpan && !this.#caughtUp) run.openSpan.blind = true;
    run.ending = await finishEvidence(this, ending);
    this.#limits.clear();
    this.#dropHost();
    Object.assign(run, {
      state: run.ending.state,
      endedAt: Date.now(),
      stopping: undefined,
      ask: undefined,
      reversal: undefined,
    });
    this.#audience.ended(this);
  }
}
