// Turns the text of Doubao's pages into figures. What is not there is null, never zero.
import { WORDS } from './anchors.ts';

export type Mode = 'chat' | 'work' | 'unknown';

interface Used {
  usedText: string | null;
  usedPercent: number | null;
  /** The page said "less than": `<1%` is given as 0. */
  approximate: boolean;
}

export interface QuotaWindow extends Used {
  id: string;
  short: '5h' | '7d';
  label: string;
  resetText: string | null;
}

const linesOf = (text: string): string[] => text.split('\n').flatMap((line) => line.trim() || []);
const count = (digits: string | undefined): number | null =>
  digits === undefined ? null : Number(digits.replaceAll(',', ''));

export const modeOf = (text: string): Mode =>
  WORDS.chatMode.test(text) ? 'chat' : WORDS.workMode.test(text) ? 'work' : 'unknown';

function usedIn(text: string, pattern: RegExp): Used {
  const match = pattern.exec(text);
  const approximate = match?.groups?.below !== undefined;
  return {
    usedText: match?.[0].replaceAll(/\s+/g, ' ') ?? null,
    usedPercent: approximate ? 0 : count(match?.groups?.percent),
    approximate,
  };
}

/** Each window's own lines, so that a figure which has not loaded is never taken from the next window. */
function sections(text: string): (Pick<QuotaWindow, 'id' | 'short' | 'label'> & { lines: string[] })[] {
  const lines = linesOf(text);
  const headings = [...WORDS.windows.map(({ label }) => label), WORDS.resetsHeading];
  return WORDS.windows.flatMap(({ id, short, label }) => {
    const start = lines.findIndex((line) => label.test(line));
    const name = label.exec(lines[start] ?? '')?.[0];
    if (name === undefined) return [];
    const end = lines.findIndex((line, at) => at > start && headings.some((heading) => heading.test(line)));
    return [{ id, short, label: name, lines: lines.slice(start, end === -1 ? undefined : end) }];
  });
}

export function parseQuotaPage(text: string): {
  plan: string | null;
  resets: number | null;
  windows: QuotaWindow[];
} {
  return {
    plan: linesOf(text).find((line) => WORDS.planLine.test(line)) ?? null,
    resets: count(WORDS.resets.exec(text)?.[1]),
    windows: sections(text).map(({ lines, ...window }) => ({
      ...window,
      ...usedIn(lines.join('\n'), WORDS.usedPercent),
      resetText: lines.find((line) => WORDS.resetTime.test(line)) ?? null,
    })),
  };
}

export const parseAccountMenu = (text: string): Used & { plan: string | null; resets: number | null } => ({
  ...usedIn(text, WORDS.menuPercent),
  plan: linesOf(text).find((line) => WORDS.plan.test(line)) ?? null,
  resets: count(WORDS.menuResets.exec(text)?.[1]),
});

export interface ContextUsage {
  used: string;
  limit: string;
  percent: number;
  windows: { id: string; label: string; used: number | null; limit: number | null }[];
}

export function parseContextDialog(text: string): ContextUsage | undefined {
  const { used, limit, percent } = WORDS.context.exec(text)?.groups ?? {};
  if (used === undefined || limit === undefined) return undefined;
  const windows = sections(text).map(({ id, label, lines }) => {
    const counts = WORDS.usedCount.exec(lines.join('\n'))?.groups;
    return { id, label, used: count(counts?.used), limit: count(counts?.limit) };
  });
  return { used, limit, percent: Number(percent), windows };
}

/** The filled part of a ring drawn as a conic gradient: its first angle that is not the start. */
export function ringPercent(gradient: string): number | null {
  const angles = [...gradient.matchAll(/(\d+(?:\.\d+)?)deg/g)].map(([, angle]) => Number(angle));
  if (angles.length === 0) return null;
  const filled = angles.length > 1 && angles[0] === 0 ? angles[1] : angles[0];
  return Math.round(((filled ?? 0) / 360) * 1000) / 10;
}

/** `rows` is the text of every element of the menu, outermost first; a row holds one name and perhaps a note. */
export function parseModelRows(rows: string[]): { name: string; note: string | null }[] {
  const notes = new Map<string, string | null>();
  for (const [name = '', ...rest] of rows.map(linesOf)) {
    const isRow = WORDS.modelRow.test(name) && !rest.some((line) => WORDS.modelRow.test(line));
    if (isRow && !notes.has(name)) notes.set(name, rest[0] ?? null);
  }
  return [...notes].map(([name, note]) => ({ name, note }));
}
