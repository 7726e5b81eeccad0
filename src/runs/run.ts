// A run as it is stored. It is saved at every step that a new daemon must be able to go on from.
import type { TestReport } from '../evidence/check-log.ts';
import type { FileChange, Flag, SnapshotId, Span } from '../evidence/types.ts';
import type { Access, Answer, Ask, Backend, Goal, ModelChoice, Tokens, TurnEnd } from '../harness/host.ts';
import type { Remote } from '../queue/fleet/remote-run.ts';
import type { Batch } from './batch/batch.ts';
import type { CopyPlace } from './isolation/copy.ts';
import type { Reversal } from './outcome/reversal.ts';

export type EndState = 'completed' | 'failed' | 'cancelled' | 'interrupted';
export type RunState = 'queued' | 'running' | 'waiting' | 'checking' | EndState;

export interface Ending {
  state: EndState;
  reason:
    | 'completed'
    | 'failed'
    | 'timeout'
    | 'token_budget'
    | 'no_progress'
    | 'cancelled'
    | 'interrupted'
    | 'runtime_error';
  error?: string;
}

/** What the caller asked for, with every default settled. */
export interface Task {
  message: string;
  checks: string[];
  requirements: string[];
  scope?: string[];
  /** With no checks named, find the changed packages' own tests. */
  discoverChecks: boolean;
  baseline: boolean;
  repair: number;
  repairModel?: ModelChoice;
  /** Undefined: when there is something to review. */
  review?: boolean;
  /** The user's folder, if the worker is in a copy of it. */
  copyOf?: string;
  readOnly: boolean;
  team: boolean;
  timeoutMs?: number;
  maxTokens?: number;
  noProgressMs: number;
  checkTimeoutMs: number;
  jobWaitMs: number;
}

/** One message that we owe the session, or have given it. */
export interface Prompt {
  sender: string;
  text: string;
  steer?: boolean;
  /** Switch the session to this model first. */
  model?: ModelChoice;
  /** `text` is a goal's objective, not a message. */
  goal?: boolean;
  sent?: boolean;
}

export type CheckOutcome = 'passed' | 'failed' | 'could_not_run';

export interface CheckResult {
  command: string;
  /** Relative to the run's folder; absent for the folder itself. */
  directory?: string;
  /** We found this command ourselves; nobody named it. */
  chosen?: boolean;
  outcome: CheckOutcome;
  passed: boolean;
  exit_code: number | null;
  timed_out?: boolean;
  seconds: number;
  output_tail: string;
  /** The file with the whole output. */
  log: string;
  /** Why it could not run, and what to do. */
  fix?: string;
  /** It failed, and then passed with nothing changed. */
  flaky?: boolean;
  /** Its outcome before the work. */
  baseline?: CheckOutcome;
  new_failures?: string[];
  old_failures?: string[];
}

export interface Baseline {
  outcome: CheckOutcome;
  tests: TestReport;
}

export type Citation = { path: string; line: number; quote: string } | { change: string } | { check: string };

export interface Requirement {
  text: string;
  status: 'met' | 'unmet' | 'unclear';
  citation: Citation | null;
  reason?: string;
}

export type Review =
  | { outcome: 'done'; requirements: Requirement[] }
  | { outcome: 'could_not_run'; cause: string };

export interface Evidence {
  changes: FileChange[];
  /** Changed while no tool or job of the worker was running: by a person, or by another run. */
  personChanges: FileChange[];
  checks: CheckResult[];
  flags: Flag[];
  review?: Review;
  repairRounds: number;
  /** The last repair round changed nothing. */
  repairStalled?: boolean;
}

export interface RecentEvent {
  time: number;
  type: string;
  text: string;
}

/** What the session's log says of the run. */
export interface Transcript {
  finalText: string;
  turnEnd?: TurnEnd;
  toolCalls?: number;
  tokensByModel: Record<string, Tokens>;
  interjections: { time: number; text: string }[];
  recent: RecentEvent[];
}

/** An ask, with the command or file that an approval is for. */
export type OpenAsk = Ask & { input?: string };

export interface Run {
  id: string;
  requestId: string;
  callerId: string;
  sender: string;
  depth: number;
  cwd: string;
  sessionId: string;
  backend: Backend | 'queue';
  dshVersion: string | null;
  model: ModelChoice;
  modelSource: 'requested' | 'default' | 'session';
  mode: 'followup' | 'steer';
  modeSource: 'explicit' | 'harness' | 'default';
  /** Present if the run opened a new session. */
  workspace?: { id: string; title: string };
  folderNote?: string;
  task: Task;
  /** Present if it works in a copy of the user's folder. `cwd` is then in that copy. */
  copy?: CopyPlace;
  /** Present if other runs do its work. */
  batch?: Batch;
  /** Present if a worker on a queue does its work. */
  remote?: Remote;
  /** The batch that it is a task of. */
  parent?: string;

  state: RunState;
  ending?: Ending;
  /** The run that this one was steered into. It has no life of its own: it shares that run's result. */
  joined?: string;
  createdAt: number;
  /** When the deadline's clock started: at the send, or at the last resume. */
  clockFrom: number;
  /** Just before the first message. */
  startedAt?: number;
  endedAt?: number;

  stage: 'preparing' | 'working' | 'measuring';
  prompts: Prompt[];
  /** The load of the plugin that has the prompts. Another means that Harness restarted. */
  hostInstance?: string;
  restarts: number;
  /** The call that last resumed it, which its caller repeats after losing the daemon. */
  resumedBy?: string;
  /** How many turns the session had begun when its work was last measured. */
  turnsMeasured?: number;
  /** A stop that was asked for and is not yet done. */
  stopping?: Ending;
  /** Set while the session is read-only for this run. */
  accessBefore?: Access;
  baselines: Record<string, Baseline>;
  /** The stretches in which the worker worked. Our checks run in the gaps. */
  spans: Span[];
  /** The start of the stretch that is still open. `blind` once some of its events may have been lost. */
  openSpan?: { before: SnapshotId; blind?: boolean; repair?: boolean };

  ask?: OpenAsk;
  heldAnswers?: Answer[];
  decidedForUser?: { answers: Answer[]; reason: string };
  jobsLeft?: string[];
  goal?: Goal;
  /** For a run that worked in the user's own folder. A copy's record has that of each apply. */
  reversal?: Reversal;
  overlapping?: { run_id: string; session_id: string }[];
  transcript: Transcript;
  evidence: Evidence;
}

export const hasEnded = (run: Run): boolean => run.ending !== undefined;

/** The user's folder, wherever the worker is. */
export const projectOf = ({ copy, cwd }: Run): string => copy?.project ?? cwd;

export const allChanges = ({ evidence }: Run): FileChange[] => [
  ...evidence.changes,
  ...evidence.personChanges,
];

/** The folder as it was before the first message. */
export const firstSnapshot = (run: Run): SnapshotId | undefined =>
  run.spans[0]?.before ?? run.openSpan?.before;

export const lastSnapshot = (run: Run): SnapshotId | undefined => run.spans.at(-1)?.after;

export const sumTokens = (tokens: Tokens[]): Tokens =>
  tokens.reduce(
    (sum, { input, cached, output }) => ({
      input: sum.input + input,
      cached: sum.cached + cached,
      output: sum.output + output,
    }),
    { input: 0, cached: 0, output: 0 },
  );
