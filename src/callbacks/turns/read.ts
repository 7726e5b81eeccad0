import { on } from 'node:events';
import { mkdirSync, readFileSync, realpathSync, watch } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { writeFileSync } from 'atomically';
import { z } from 'zod';
import { HOUR } from '../../shared/duration.ts';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../../shared/home.ts';
import { endOf, readAfter, type Position } from './journal.ts';
import { defaultCursor, eventFile, firstCharacters, turnFile, type Agent } from './record.ts';

const REPLY_LIMIT = 400;

export interface TurnQuery {
  agent: Agent;
  /** Part of a session's id. */
  session?: string;
  cwd?: string;
  /** Milliseconds since the epoch. */
  since?: number;
  /** A file that remembers what was already returned. */
  cursor?: string;
  full?: boolean;
}

/** What both kinds of line have in common. The rest is passed on as it is. */
const lineSchema = z.looseObject({
  ts: z.string(),
  session_id: z.string().nullish(),
  cwd: z.string().nullish(),
});
export type TurnLine = z.infer<typeof lineSchema>;

const cursorSchema = z.record(z.string(), z.object({ identity: z.string(), offset: z.int().min(0) }));

function parsed<Schema extends z.ZodType>(schema: Schema, read: () => string): z.output<Schema> | undefined {
  try {
    const value = JSON.parse(read());
    // The value itself is returned, because a parsed copy has its keys in another order.
    return schema.safeParse(value).success ? value : undefined;
  } catch {
    // A line torn by a crash, or a cursor that is missing or another program's.
    return undefined;
  }
}

function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    // The folder is gone, or not made yet.
    return resolve(path);
  }
}

function matches(line: TurnLine, { session, cwd, since }: TurnQuery): boolean {
  // A time in whole seconds stands for any moment of that second.
  const latest = Date.parse(line.ts) + (line.ts.includes('.') ? 0 : 999);
  return (
    (since === undefined || latest >= since) &&
    (session === undefined || !!line.session_id?.includes(session)) &&
    (cwd === undefined || (!!line.cwd && realPath(line.cwd) === realPath(cwd)))
  );
}

/** Each file and filter has a place of its own, so that one query does not use up another's turns. */
function openCursor(path: string, file: string, { session, cwd }: TurnQuery) {
  const key = JSON.stringify([file, session, cwd]);
  const load = () => parsed(cursorSchema, () => readFileSync(path, 'utf8'));
  return {
    position: load()?.[key],
    save: (position: Position = { identity: '', offset: 0 }) =>
      writeFileSync(path, JSON.stringify({ ...load(), [key]: position }), { ...PRIVATE_FILE, fsync: false }),
  };
}

/** Finished turns, oldest first: since a time, or else those not yet listed. */
export function listTurns(query: TurnQuery, home: string): TurnLine[] {
  const file = turnFile(query.agent, home);
  const cursor =
    query.since === undefined ? openCursor(query.cursor ?? defaultCursor(), file, query) : undefined;
  const filter = cursor && !cursor.position ? { ...query, since: Date.now() - HOUR } : query;
  const entries = readAfter(file, cursor?.position);
  cursor?.save(entries.at(-1)?.next ?? cursor.position);
  return entries.flatMap(({ line }) => {
    const turn = parsed(lineSchema, () => line);
    if (!turn || !matches(turn, filter)) return [];
    const reply = String(turn.reply);
    const shown = query.full ? reply : firstCharacters(reply, REPLY_LIMIT);
    return { ...turn, reply: shown === reply ? reply : `${shown}…` };
  });
}

function withReply(event: TurnLine, agent: Agent, home: string): TurnLine {
  const { ts, session_id, turn: number = null, last_assistant_message: start } = event;
  const turn = listTurns(
    { agent, session: session_id ?? undefined, since: Date.parse(ts), full: true },
    home,
  ).find(
    (each) => each.turn === number && String(each.reply).startsWith(typeof start === 'string' ? start : ''),
  );
  return { ...event, title: turn?.title ?? null, reason: turn?.reason ?? null, reply: turn?.reply ?? null };
}

/** The first event that fits, or undefined once `signal` aborts. */
export async function waitForTurn(
  query: TurnQuery,
  home: string,
  signal: AbortSignal,
): Promise<TurnLine | undefined> {
  const file = eventFile(query.agent);
  const cursor = query.cursor === undefined ? undefined : openCursor(query.cursor, file, query);
  const filter = cursor?.position ? { ...query, since: undefined } : query;
  let position = cursor?.position ?? (query.since === undefined ? endOf(file) : undefined);

  function next(): TurnLine | undefined {
    for (const entry of readAfter(file, position)) {
      position = entry.next;
      const event = parsed(lineSchema, () => entry.line);
      if (event && matches(event, filter)) return query.full ? withReply(event, query.agent, home) : event;
    }
    return undefined;
  }

  mkdirSync(dirname(file), PRIVATE_FOLDER);
  const watcher = watch(dirname(file));
  try {
    const missed = next();
    if (missed) return missed;
    for await (const _ of on(watcher, 'change', { signal })) {
      const event = next();
      if (event) return event;
    }
    return undefined;
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    watcher.close();
    cursor?.save(position);
  }
}
