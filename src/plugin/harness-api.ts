// The parts of Harness that the plugin touches, as types only: nothing is imported from Harness at run time.
// An optional member is one that only some versions have.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { ForemanError } from '../shared/errors.ts';
import type { Question, TurnEnd } from '../harness/host.ts';

export interface Block {
  type: string;
  text?: string;
  name?: string;
}

export interface Message {
  content: Block[];
  source: { kind: string; rpcId?: string; model?: string };
  toolCallId?: string;
  isError?: boolean;
}

interface Usage {
  inputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  outputTokens?: number;
}

export type RawEvent = { seq: number; time: number } & (
  | { type: 'turn/start' }
  | { type: 'turn/end'; data: { turn?: number; reason: (TurnEnd & { reason?: { kind: string } }) | null } }
  | { type: 'user/message'; data: Message }
  | { type: 'assistant/message'; data: { message: Message; usage?: Usage } }
  | { type: 'tool/call'; data: { callId: string; name: string; arguments: string } }
  | { type: 'tool/result'; data: { message: Message } }
  | { type: 'job/registered' | 'job/settled'; data: { jobId: string } }
  | { type: 'goal/change' }
);

export interface Selection {
  provider: string;
  model: string;
  reasoningEffort?: string;
}

export interface Session {
  header: { id: string; cwd?: string; origin?: string; parentSession?: string; agentPreset?: string };
}

export interface Agent {
  id: string;
  status: 'idle' | 'running';
  session: Session;
  model?: { select(selection: Selection): unknown };
  whenIdle(): Promise<void>;
  cancel(cause: { kind: 'user' }): void;
}

export interface AgentHandle {
  agent: Agent;
  dispose?(): Promise<void>;
}

export interface RawWorkspace {
  id: string;
  title: string;
  sessionIds: string[];
  path?: string;
  defaultEnvironmentId?: string;
  setTitle(title: string): Promise<unknown>;
}

export interface Projections {
  title?: string | null;
  modelSelection?: { next?: Selection | null; lastUsed?: Selection | null };
}

export interface RawSummary {
  sessionId: string;
  updatedAt: number;
  running: boolean;
  blank: boolean;
  agentAvailable?: boolean;
  cwd?: string;
  origin?: string;
  projections?: { values: Projections };
}

interface RawCatalog {
  default: Selection;
  groups: {
    id: string;
    models: { id: string; name: string; reasoning?: { efforts: { id: string }[]; defaultEffort?: string } }[];
  }[];
  failures: { id: string; message: string }[];
}

export interface RawGoal {
  id: string;
  revision: number;
  objective: string;
  phase: string;
  activation: string;
  roundsStarted: number;
}

export interface ToolExecution {
  name: string;
  agent?: Agent;
}

export interface ToolDefinition {
  name: string;
  description: string;
  parameters: object;
  output: { schema: object; render(args: unknown, value: string): Block[] };
  execute(args: Record<string, unknown>, execution: { agent: Agent; signal: AbortSignal }): Promise<string>;
}

interface Policy {
  mode: string;
}

export interface HarnessServices {
  agents: { get(id: string): Agent | undefined; list(): Agent[] };
  sessions: { get(id: string): Session | undefined };
  sessionController: {
    create(
      request: { sessionId?: string } & ({ workspaceId: string } | { cwd: string }),
    ): Promise<{ sessionId: string }>;
    list(request: object, signal: AbortSignal): Promise<{ items: RawSummary[] }>;
    rename(request: { sessionId: string; title: string }): Promise<{ title: string }>;
    prompt(
      request: { sessionId: string; requestId: string; mode: 'queue' | 'steer'; content: Block[] },
      signal: AbortSignal,
    ): Promise<unknown>;
    resolveAgent(id: string): Promise<{ agent: Agent } | { error: Error }>;
    modelCatalog?(): Promise<RawCatalog>;
    agents?: { selectForNextRequest?(agent: Agent, selection: Selection): void };
    listState?: { summaryFor?(session: Session): RawSummary };
  };
  modelController: { catalog(): Promise<RawCatalog> };
  sessionQuery: { readSession(id: string): Promise<{ events: RawEvent[]; inheritedEventCount?: number }> };
  workspaceRegistry: {
    list(): RawWorkspace[];
    get(id: string): RawWorkspace | undefined;
    create(path: string, title?: string): Promise<RawWorkspace>;
    archivedSessionIds?: string[];
    environments?: { mainDirectory(environmentId: string | undefined): string };
  };
  workspaceController: {
    follow(signal: AbortSignal): AsyncIterable<{ value?: { archivedSessionIds?: string[] } }>;
  };
  subagents: {
    waitForChildren(parent: Agent): Promise<boolean>;
    drainChildren(parent: Agent, childIds: string[]): Promise<void>;
    listDescendants(rootId: string): Promise<{ id: string }[]>;
    startActivation(spec: {
      provider: 'spawn';
      delivery: 'caller';
      label: string;
      childId: string;
      signal: AbortSignal;
      request: { parent: Agent; prompt: Block[]; outputSchema: object };
    }): Promise<{ result: Promise<{ structured?: unknown; stopReason: string }>; dispose(): Promise<void> }>;
  };
  sessionProjections: { stateOf(session: Session, key: 'title'): unknown };
  jobs: {
    start(spec: {
      kind: string;
      label: string;
      owner: string;
      run(): { cancel(): void; done: Promise<{ status: string; detail: string; result: string }> };
    }): string;
    list(owner: string): { id: string; label: string; status: string; owner?: string; startedAt: number }[];
  };
  goals: {
    get(agent: Agent): RawGoal | undefined;
    create(agent: Agent, request: { objective: string }): unknown;
    resume(agent: Agent, goal: { id: string; revision: number }): unknown;
    clear(agent: Agent, goal: { id: string; revision: number }): unknown;
    disarm(agent: Agent): unknown;
  };
  agentTeams: object;
  settings: { describe(): { ns: string; value?: { busyEnter?: string } }[] };
  permissionPresets: {
    defaultPreset: string;
    resolve(preset: string): { sandbox: string; approval: 'ask' | 'never' };
    set(session: Session, preset: string): void;
  };
  approval: {
    overrideOf(session: Session): 'ask' | 'never' | undefined;
    setPolicy(agent: Agent, policy: string): void;
  };
  sandboxPolicy: { resolve(request: { session: Session }): Policy };
  sandbox: {
    confine(
      argv: string[],
      policy: Policy,
      signal: AbortSignal,
    ): Promise<{ argv: string[]; denialSignatures: string[] }>;
  };
  /** Only the PowerShell executor has `argv`. */
  shell: { argv?(spec: { command: string }): string[] };
  shellEnv: {
    register(contributor: {
      name: string;
      variables: Record<string, { description: string }>;
      resolve(execution: { agent?: Agent }): Record<string, string>;
    }): unknown;
  };
  subprocess: {
    resolveExecutable(command: string): Promise<string>;
    spawn(spec: {
      argv: string[];
      cwd: string;
      env: Record<string, string>;
      stdio: { stdin: 'ignore'; stdout: 'pipe'; stderr: 'pipe' };
      graceMs: number;
      signal: AbortSignal;
    }): { stdout: Readable; stderr: Readable; done: Promise<{ exitCode: number | null }>; terminate(): void };
  };
  tools: {
    register(definition: ToolDefinition): () => void;
    guard(guard: (execution: ToolExecution) => string | undefined): unknown;
  };
  loader: {
    await(): Promise<unknown>;
    entries(): Iterable<{
      options: { name: string };
      disabled?: boolean;
      fiber?: object;
      refresh(): Promise<void>;
    }>;
  };
  webServer: {
    /** One for each open window. */
    upgradedSockets?: { size: number };
    register(route: {
      kind: 'prefix';
      path: string;
      handler: (request: IncomingMessage, response: ServerResponse) => void;
    }): () => void;
  };
  launchEnvironment: { get(name: string): { source: string } | undefined };
  profileContext: { name: string };
  webApp: { getAdvertisedUrl(): string };
  connection: {
    browserAuth?: { secret?: Buffer };
    authenticatedUrl(url: string): string;
    admit?(request: IncomingMessage): { rejection: number } | { peer: { principal?: { kind: string } } };
  };
}

export interface AskRequest {
  agent?: Agent;
  signal?: AbortSignal;
}

interface Assembly {
  tools: { name: string }[];
}

type StepDecision = { kind: 'reject' } | { kind: 'enter'; messages: Message[] };

export interface HarnessEvents {
  'session/event'(session: Session, event: RawEvent): void;
  'system-prompt/assemble'(
    assembly: Assembly,
    context: { agent?: Agent },
    next: () => Promise<Assembly>,
  ): Promise<Assembly>;
  'agent/status'(event: { agent: Agent }): void;
  'agent/assistant-stream'(event: { agent: Agent; frame: { type: string; chunk?: Block } }): void;
  'goal/activation-changed'(): void;
  'agent/pre-step'(event: { agent: Agent }, next: () => Promise<StepDecision>): Promise<StepDecision>;
  'agent/request-error'(
    event: { agent: Agent; failure: { code: string; providerRetryAfterMs?: number }; signal: AbortSignal },
    next: () => Promise<{ kind: 'retry' } | undefined>,
  ): Promise<{ kind: 'retry' } | undefined>;
  'user-questions/request'(
    request: AskRequest & { questions: Question[] },
    next: () => Promise<unknown>,
  ): Promise<unknown>;
  'approval/request'(
    request: AskRequest & { toolName: string; callId?: string; reason?: string },
    next: () => Promise<unknown>,
  ): Promise<unknown>;
}

export interface Context {
  baseUrl: string;
  fiber?: { entry?: { options: { name: string } } };
  events?: { _hooks?: { 'session/event'?: { ctx: Context; callback: HarnessEvents['session/event'] }[] } };
  logger: { warn(message: string): void };
  get<Name extends keyof HarnessServices>(name: Name): HarnessServices[Name] | undefined;
  inject(names: (keyof HarnessServices)[], ready: (ctx: Context) => void): unknown;
  effect(start: () => () => void): unknown;
  on<Name extends keyof HarnessEvents>(
    name: Name,
    listener: HarnessEvents[Name],
    options?: { global?: boolean; prepend?: boolean },
  ): () => void;
  parallel(name: 'workspace/session-stop', request: { sessionId: string }): Promise<unknown>;
  waterfall(
    name: 'workspace/session-activity',
    request: { sessionId: string },
    last: () => Promise<never[]>,
  ): Promise<{ kind: string; items?: { id: string; label?: string }[] }[]>;
}

export const lacking = (what: string): ForemanError =>
  new ForemanError(
    'unavailable',
    `This Harness has no ${what}. Run "dsh-foreman doctor" to see what it supports.`,
  );

export function service<Name extends keyof HarnessServices>(ctx: Context, name: Name): HarnessServices[Name] {
  const found = ctx.get(name);
  if (found === undefined) throw lacking(`"${name}" service`);
  return found;
}

/** Loads a stored session if need be. */
export async function agentOf(ctx: Context, sessionId: string): Promise<Agent> {
  const found = await service(ctx, 'sessionController').resolveAgent(sessionId);
  if ('error' in found)
    throw new ForemanError('conflict', `Harness cannot open ${sessionId}: ${found.error.message}`);
  return found.agent;
}

/** The id of the session at the top of a subagent's line, or the session's own. */
export function rootOf(ctx: Context, { header }: Session): string {
  if (header.origin !== 'subagent' || header.parentSession === undefined) return header.id;
  const parent = ctx.get('sessions')?.get(header.parentSession);
  return parent ? rootOf(ctx, parent) : header.parentSession;
}

export const textOf = ({ content }: Message): string =>
  content.flatMap((block) => (block.type === 'text' && block.text ? [block.text] : [])).join('\n');
