import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { foremanHome, type Environment } from '../../shared/home.ts';
import { appendTo } from './journal.ts';

export const AGENTS = ['dsh', 'claude', 'codex'] as const;
export type Agent = (typeof AGENTS)[number];

/** A finished turn as our own journal keeps it, with the whole reply. */
export interface Turn {
  ts: string;
  session_id: string | null;
  cwd: string | null;
  title: string | null;
  turn: number | null;
  reason: string;
  reply: string;
}

const EVENT_MESSAGE_LIMIT = 8000;
const EVENT_FILE_VARIABLES = {
  dsh: 'DSH_TURN_EVENTS_FILE',
  claude: 'CLAUDE_TURN_EVENTS_FILE',
  codex: 'CODEX_TURN_EVENTS_FILE',
};

const stateFolder = (name: string): string => join(homedir(), '.local', 'state', name);

/** The file of short event lines that other programs follow, in dsh-claude-bridge's place and format. */
export const eventFile = (agent: Agent, env: Environment = process.env): string =>
  env[EVENT_FILE_VARIABLES[agent]] || join(stateFolder(`${agent}-events`), 'turns.jsonl');

export const turnFile = (agent: Agent, home = foremanHome()): string => join(home, 'turns', `${agent}.jsonl`);

/** Where `turns` keeps its place. */
export function defaultCursor(): string {
  const named = process.env.DSH_TURNS_STATE || stateFolder('dsh-turns');
  const isFolder = !process.env.DSH_TURNS_STATE || statSync(named, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? join(named, 'cursor') : named;
}

export const firstCharacters = (text: string, count: number): string =>
  Array.from(text.slice(0, 2 * count))
    .slice(0, count)
    .join('');

/** The turn goes first, so that whoever sees the event finds the reply. */
function record(agent: Agent, turn: Turn, event: object, events = eventFile(agent)): void {
  for (const [file, value] of [
    [turnFile(agent), turn],
    [events, event],
  ] as const) {
    try {
      appendTo(file, value);
    } catch {
      // A full disk or a read-only home must not disturb the turn.
    }
  }
}

export function recordHarnessTurn(
  details: Omit<Turn, 'ts'>,
  agentPreset: string | null,
  events?: string,
): void {
  const ts = new Date().toISOString();
  const { session_id, cwd, turn } = details;
  record(
    'dsh',
    { ts, ...details },
    { ts, event: 'turn-stopping', session_id, cwd, turn, agent_preset: agentPreset },
    events,
  );
}

/** Takes what Claude Code and Codex give a Stop hook. */
export function recordClientTurn(agent: Agent, payload: Record<string, unknown>): void {
  const field = (name: string) => (typeof payload[name] === 'string' ? payload[name] : null);
  const reply = field('last_assistant_message') ?? '';
  const shown = firstCharacters(reply, EVENT_MESSAGE_LIMIT);
  const ts = new Date().toISOString();
  const place = { session_id: field('session_id'), cwd: field('cwd') };
  record(
    agent,
    { ts, ...place, title: null, turn: null, reason: 'completed', reply },
    {
      ts: ts.replace(/\.\d+/, ''),
      event: 'stop',
      ...place,
      transcript_path: field('transcript_path'),
      last_assistant_message: shown,
      truncated: shown !== reply,
    },
  );
}
