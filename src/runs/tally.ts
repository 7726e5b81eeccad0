import type { LogEvent } from '../harness/host.ts';
import { clip, oneLine } from '../shared/text.ts';
import { argumentsOf, describeCall } from '../shared/tool-call.ts';
import { sumTokens, type RecentEvent, type Transcript } from './run.ts';

const RECENT_EVENTS = 50;
const RECENT_TEXT = 300;
const INTERJECTIONS = 10;
const INTERJECTION_TEXT = 500;
// File times come from a clock that lags by up to a tick.
const CLOCK_SLACK_MS = 25;
// Some file systems keep whole seconds only, or even pairs of them.
const COARSE_CLOCK_SLACK_MS = 2000;

/** How much later than a file's time it may really have changed. */
export const slackAt = (time: number): number => (time % 1000 === 0 ? COARSE_CLOCK_SLACK_MS : CLOCK_SLACK_MS);

// A person who edits a file while the worker waits for their answer is not the worker.
const HARMLESS_TOOLS = new Set([
  'ask_user_question',
  'exit_plan_mode',
  'read',
  'glob',
  'grep',
  'web_search',
  'web_fetch',
]);

interface ToolCall {
  /** From when it may have written files: never, for a harmless tool. */
  since: number;
  input: string;
}

export const emptyTranscript = (): Transcript => ({
  finalText: '',
  tokensByModel: {},
  interjections: [],
  recent: [],
});

/** Folds the log of a session and its subagents into what a run needs. Live and replayed events give the same result. */
export class Tally {
  readonly transcript = emptyTranscript();
  /** How many turns the session itself has begun. */
  turns = 0;
  readonly #sessionId: string;
  readonly #since: number;
  readonly #lastSeq = new Map<string, number>();
  readonly #delivered = new Set<string>();
  /** The agents that are in a turn, and their unfinished tool calls. */
  readonly #inTurn = new Map<string, Map<string, ToolCall>>();
  readonly #jobs = new Map<string, number>();
  readonly #busy: [from: number, to: number][] = [];

  constructor(sessionId: string, since: number) {
    this.#sessionId = sessionId;
    this.#since = since;
  }

  /** Returns a line for whoever is watching, if the event is worth one. */
  add(event: LogEvent): RecentEvent | undefined {
    if (event.seq <= (this.#lastSeq.get(event.agentId) ?? -1)) return undefined;
    this.#lastSeq.set(event.agentId, event.seq);
    const seen = this.#apply(event, event.agentId === this.#sessionId);
    return seen && this.note(seen.type, seen.text, event.time);
  }

  note(type: string, text: string, time = Date.now()): RecentEvent {
    const recent = { time, type, text: oneLine(clip(text, RECENT_TEXT)) };
    if (this.transcript.recent.push(recent) > RECENT_EVENTS) this.transcript.recent.shift();
    return recent;
  }

  #callsOf(agentId: string) {
    const calls = this.#inTurn.get(agentId) ?? new Map<string, ToolCall>();
    this.#inTurn.set(agentId, calls);
    return calls;
  }

  #apply(event: LogEvent, isRoot: boolean): { type: string; text: string } | undefined {
    const { transcript } = this;
    switch (event.type) {
      case 'turn_start':
        this.#callsOf(event.agentId);
        if (isRoot) {
          this.turns += 1;
          transcript.turnEnd = undefined;
        }
        return undefined;
      case 'turn_end':
        for (const { since } of this.#callsOf(event.agentId).values()) this.#busy.push([since, event.time]);
        this.#inTurn.delete(event.agentId);
        if (isRoot) transcript.turnEnd = event.end;
        return undefined;
      case 'message':
        if (event.requestId !== undefined) this.#delivered.add(event.requestId);
        if (!isRoot || event.requestId !== undefined) return undefined;
        transcript.interjections.push({ time: event.time, text: clip(event.text, INTERJECTION_TEXT) });
        transcript.interjections = transcript.interjections.slice(-INTERJECTIONS);
        return { type: 'human_input', text: event.text };
      case 'reply': {
        const earlier = transcript.tokensByModel[event.model];
        transcript.tokensByModel[event.model] = earlier ? sumTokens([earlier, event.tokens]) : event.tokens;
        if (!isRoot || event.text.trim() === '') return undefined;
        transcript.finalText = event.text;
        return { type: 'text', text: event.text };
      }
      case 'tool_call': {
        transcript.toolCalls = (transcript.toolCalls ?? 0) + 1;
        const since = HARMLESS_TOOLS.has(event.name) ? Infinity : event.time;
        this.#callsOf(event.agentId).set(event.callId, { since, input: event.input });
        return { type: 'tool_call', text: describeCall(event.name, argumentsOf(event.input)) };
      }
      case 'tool_result': {
        const calls = this.#callsOf(event.agentId);
        // A steer can join a turn in the middle of a call whose start we never saw.
        this.#busy.push([calls.get(event.callId)?.since ?? this.#since, event.time]);
        calls.delete(event.callId);
        return { type: 'tool_result', text: event.failed ? `failed: ${event.text}` : event.text };
      }
      case 'job_start':
        this.#jobs.set(event.jobId, event.time);
        return undefined;
      case 'job_end':
        this.#busy.push([this.#jobs.get(event.jobId) ?? this.#since, event.time]);
        this.#jobs.delete(event.jobId);
        return undefined;
    }
  }

  hasDelivered(requestId: string): boolean {
    return this.#delivered.has(requestId);
  }

  inputOf(callId: string | undefined): string | undefined {
    return this.#inTurn.get(this.#sessionId)?.get(callId ?? '')?.input;
  }

  get totalTokens(): number {
    const { input, cached, output } = sumTokens(Object.values(this.transcript.tokensByModel));
    return input + cached + output;
  }

  get openJobs(): number {
    return this.#jobs.size;
  }

  /** Whether some agent is waiting for the model, rather than for a tool or a person. */
  get awaitsModel(): boolean {
    return this.#inTurn.values().some((calls) => calls.size === 0);
  }

  /** Whether a tool or a job of the worker was running at a file's time. */
  wasBusyAt(time: number): boolean {
    const slack = slackAt(time);
    const open = [
      ...this.#jobs.values(),
      ...this.#inTurn.values().flatMap((calls) => calls.values().map(({ since }) => since)),
    ];
    return (
      open.some((from) => time >= from - slack) ||
      this.#busy.some(([from, to]) => time >= from - slack && time <= to + 1)
    );
  }
}
