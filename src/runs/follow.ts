import type { Goal, SessionMessage } from '../harness/host.ts';
import type { DaemonContext } from '../operations/operation.ts';
import { withTimeLimit } from '../shared/changes.ts';
import { MINUTE } from '../shared/duration.ts';
import { clip } from '../shared/text.ts';
import type { RunResult } from './result.ts';
import { describeRun, ownCommand, untilSettled } from './waiting.ts';

const REPORT_EVERY_MS = 10 * MINUTE;
const MESSAGES_PER_REPORT = 30;
const MESSAGE_LENGTH = 4000;

export interface SessionReport {
  exit_code: number;
  session_id: string;
  busy: boolean;
  goal: Goal | null;
  messages: SessionMessage[];
  /** Pass it back to get only what is said after this report. */
  cursor: number;
  follow_command: string;
  /** The run that ended, or began to wait for a person, meanwhile. */
  run?: RunResult;
}

export interface FollowRequest {
  until?: 'goal' | 'turn';
  cursor?: number;
  every_minutes?: number;
}

/** Waits until a session stops, whoever is using it, or until a report is due. */
export function followSession(
  sessionId: string,
  request: FollowRequest,
  context: DaemonContext,
): Promise<SessionReport> {
  const { runs, directory } = context.services;
  const { until = 'goal', cursor, every_minutes: everyMs = REPORT_EVERY_MS } = request;
  return directory.inSession(sessionId, context.caller, async (host) => {
    const ids = until === 'goal' ? runs.active(sessionId).map(({ run }) => run.id) : [];
    const [settled] = await withTimeLimit(context.signal, everyMs, async (signal) => {
      if (ids.length > 0) return untilSettled(ids, { ...context, signal });
      await host
        .call('whenIdle', { sessionId, ignoreGoal: until === 'turn' }, signal)
        .catch((error: unknown) => {
          if (!signal.aborted) throw error;
        });
      return [];
    });
    const [{ activity, goal }, { total, messages }] = await Promise.all([
      host.call('activity', { sessionId }),
      host.call('readSession', { sessionId, last: MESSAGES_PER_REPORT, after: cursor }),
    ]);
    const run = settled === undefined ? undefined : describeRun(settled, context);
    const busy =
      activity.some(({ kind }) => kind === 'turn' || kind === 'subagent') ||
      runs.active(sessionId).length > 0;
    return {
      exit_code: run?.exit_code ?? Number(busy && context.signal.aborted && context.caller.face === 'cli'),
      session_id: sessionId,
      busy,
      goal,
      messages: messages.map((message) => ({ ...message, text: clip(message.text, MESSAGE_LENGTH) })),
      cursor: total,
      follow_command: ownCommand(
        'follow',
        sessionId,
        '--until',
        until,
        '--every',
        `${everyMs / 1000}s`,
        '--cursor',
        String(total),
      ),
      run,
    };
  });
}
