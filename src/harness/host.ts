// The one interface between the daemon and Harness. The plugin implements it; nothing else knows Harness's APIs.

/** `host` is a Harness that the user opened; `headless` is the windowless one that the daemon starts. */
export type Backend = 'host' | 'headless';

export interface HostInfo {
  /** New for each load of the plugin. */
  instance: string;
  backend: Backend;
  profile: string;
  pid: number;
  dshVersion: string | null;
  pluginVersion: string;
  shell: 'bash' | 'pwsh';
  /** Capabilities that this Harness lacks. */
  missing: string[];
  /** Windowless only: a digest of each Harness variable that it was started with. */
  launch?: Record<string, string>;
}

export interface Workspace {
  id: string;
  path: string;
  title: string;
  session_count: number;
}

export interface ModelChoice {
  provider: string;
  model: string;
  reasoning_effort?: string;
}

export interface ModelInfo {
  provider: string;
  model: string;
  name: string;
  reasoning_efforts?: string[];
  default_effort?: string;
}

export interface Catalog {
  default: ModelChoice;
  models: ModelInfo[];
  failures?: { provider: string; message: string }[];
}

export interface SessionSummary {
  session_id: string;
  cwd: string;
  title: string | null;
  updated_at: number;
  running: boolean;
  blank: boolean;
  model: ModelChoice | null;
  /** In this host's memory, and so locked by it. */
  loaded: boolean;
  archived: boolean;
  subagent: boolean;
}

export interface SessionMessage {
  role: 'user' | 'assistant';
  time: number;
  text: string;
  tools?: string[];
}

export interface Activity {
  kind: string;
  count: number;
  labels: string[];
}

export interface Job {
  id: string;
  label: string;
  startedAt: number;
}

export interface Goal {
  objective: string;
  phase: string;
  rounds: number;
}

export interface Access {
  preset: string;
  approvals: 'ask' | 'never';
}

export interface Question {
  id: string;
  question: string;
  header?: string;
  detail?: string;
  options?: { label: string; description?: string }[];
  multiSelect?: boolean;
}

export interface Answer {
  id: string;
  selected: string[];
  custom?: string;
}

/** Something that the worker cannot go on without: an answer, or leave to act outside its sandbox. */
export type Ask =
  | { id: string; kind: 'question'; questions: Question[] }
  | { id: string; kind: 'approval'; tool: string; callId?: string; reason?: string };

export interface Tokens {
  input: number;
  cached: number;
  output: number;
}

export interface TurnEnd {
  kind: string;
  error?: { code: string; message: string };
}

export type EventBody =
  | { type: 'turn_start' }
  | { type: 'turn_end'; end: TurnEnd }
  /** A message has entered the conversation. One of ours has a request id; a person's has none. */
  | { type: 'message'; requestId?: string; text: string }
  | { type: 'reply'; text: string; model: string; tokens: Tokens }
  | { type: 'tool_call'; callId: string; name: string; input: string }
  | { type: 'tool_result'; callId: string; failed: boolean; text: string }
  | { type: 'job_start'; jobId: string }
  | { type: 'job_end'; jobId: string };

/** An entry in the log of a session or of one of its subagents, which `agentId` tells apart. */
export type LogEvent = EventBody & { agentId: string; seq: number; time: number };

export type SessionEvent =
  | LogEvent
  /** The model is sending text. At most one a second. */
  | { type: 'streaming' }
  /** A piece of what the session's own model is saying or thinking, for a face that shows it live. */
  | { type: 'text'; text: string; reasoning: boolean }
  | { type: 'asks'; asks: Ask[] };

export interface CheckRequest {
  sessionId: string;
  script: string;
  directory: string;
  env: Record<string, string>;
  logPath: string;
}

export interface CheckExit {
  exitCode: number | null;
  /** What this sandbox's refusals look like; empty when the user has turned it off. */
  denialPhrases: string[];
}

/** Prefix of the request id of every message that we send: `foreman:<sender>:<run id>:<n>`. */
export const REQUEST_PREFIX = 'foreman:';

/** Set to the session's id in every process that its worker or its checks start. */
export const SESSION_MARK = 'DSH_FOREMAN_SESSION';

interface InSession {
  sessionId: string;
}

export interface HarnessHost {
  listWorkspaces(params: object): Promise<Workspace[]>;
  createWorkspace(params: { path: string; title?: string }): Promise<Workspace & { created: boolean }>;
  renameWorkspace(params: { id: string; title: string }): Promise<Workspace>;

  listSessions(params: object): Promise<SessionSummary[]>;
  findSession(params: InSession): Promise<SessionSummary | null>;
  /** Opens a session under the folder's workspace, which is made if need be. */
  createSession(params: {
    path: string;
    /** Work here instead. Harness lists such a session as ungrouped. */
    copy?: string;
    title?: string;
    /** Make it again under this id, which Harness died before storing. */
    sessionId?: string;
  }): Promise<{ sessionId: string; workspace: Workspace }>;
  renameSession(params: InSession & { title: string }): Promise<{ title: string }>;
  /** The last messages, leaving out the first `after`. */
  readSession(
    params: InSession & { last: number; after?: number },
  ): Promise<{ total: number; messages: SessionMessage[] }>;

  catalog(params: object): Promise<Catalog>;
  /** Never changes the user's default. */
  selectModel(params: InSession & { model: ModelChoice }): Promise<void>;
  /** What the window does with a message typed into a busy session. */
  busySendMode(params: object): Promise<'followup' | 'steer' | null>;
  /** With no session, that which a new one would get. */
  getAccess(params: Partial<InSession>): Promise<Access>;
  setAccess(params: InSession & { access: Access }): Promise<void>;

  /**
   * Marks a session as delegated: its events are sent, and its asks are shared with the daemon. The mark outlasts
   * the connection, so that the next daemon finds open asks. With `since`, returns what was logged from that time on.
   */
  watch(params: InSession & { depth: number; since?: number }): Promise<{ events: LogEvent[]; asks: Ask[] }>;
  unwatch(params: InSession): Promise<void>;
  /** Harness drops a request id that it has seen, so this may be repeated. */
  prompt(params: InSession & { requestId: string; text: string; steer: boolean }): Promise<void>;
  /** Sets a goal, or with no objective resumes the one that was cut short. */
  pursueGoal(params: InSession & { objective?: string }): Promise<void>;
  /** Resolves when no turn, subagent or goal round is running or about to. Jobs may still be. */
  whenIdle(
    params: InSession & { ignoreGoal?: boolean },
    signal?: AbortSignal,
  ): Promise<{ jobs: Job[]; goal: Goal | null }>;
  activity(params: InSession): Promise<{ activity: Activity[]; goal: Goal | null }>;
  /** Stops the turn, subagents, jobs, goal and queue, with no further model request. */
  stop(params: InSession): Promise<{ attempts: number; activity: Activity[] }>;
  /** False if the window answered first. */
  settleAsk(params: { askId: string; answer: Answer[] | 'allow' | 'deny' }): Promise<boolean>;

  /** Runs a script inside the session's sandbox. Aborting ends its process tree. */
  runCheck(params: CheckRequest, signal?: AbortSignal): Promise<CheckExit>;
  /** Why no command can be confined on this machine, or null if it can. */
  sandboxProblem(params: object): Promise<string | null>;
  /** Asks a fresh agent that can only read. Returns its structured answer, or null with the cause. */
  review(
    params: InSession & { prompt: string; schema: object },
    signal?: AbortSignal,
  ): Promise<{ answer: unknown; failure?: string }>;

  /** Signs a browser in, so it is handed only to a caller that is not confined, and never logged. */
  windowUrl(params: object): Promise<string>;
  /** Windowless only. */
  quit(params: object): Promise<void>;
}
