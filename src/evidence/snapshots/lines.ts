import { diffArrays } from 'diff';

/** Diffing takes time by the square of the number of edits, so past this many we settle for less. */
const MAX_EDITS = 1000;

/** Git's test. */
export const isBinary = (data: Buffer): boolean => data.subarray(0, 8000).includes(0);

/** Lines with their endings. */
const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** One character a byte, so that lines in any encoding compare, and join again, exactly. */
export const byteLines = (data: Buffer): string[] => splitLines(data.toString('latin1'));

export function countLines(data: Buffer): number {
  let count = data.length > 0 && data.at(-1) !== 0x0a ? 1 : 0;
  for (let at = data.indexOf(0x0a); at >= 0; at = data.indexOf(0x0a, at + 1)) count++;
  return count;
}

/** Lines `start` to `end` (exclusive) of the earlier text give way to `lines`. */
export interface Edit {
  start: number;
  end: number;
  lines: string[];
}

type Match = [before: number, after: number];

/** The edits that turn one text into another: the fewest, unless it takes more than MAX_EDITS to reorder the lines that they share. */
export function editsBetween(before: string[], after: string[]): Edit[] {
  const edits: Edit[] = [];
  let [start, from] = [0, 0];
  for (const [end, to] of [...matchLines(before, after), [before.length, after.length] satisfies Match]) {
    if (end > start || to > from) edits.push({ start, end, lines: after.slice(from, to) });
    [start, from] = [end + 1, to + 1];
  }
  return edits;
}

function matchLines(before: string[], after: string[]): Match[] {
  // A line that only one side has can match nothing. Leaving those out makes a rewrite cheap.
  const shared = (lines: string[], other: Set<string>) =>
    lines.flatMap((line, index) => (other.has(line) ? [{ line, index }] : []));
  const left = shared(before, new Set(after));
  const right = shared(after, new Set(before));
  const parts = diffArrays(left, right, {
    comparator: (a, b) => a.line === b.line,
    maxEditLength: MAX_EDITS,
  });
  if (!parts) return matchGreedily(before, after);
  const matches: Match[] = [];
  let at = 0;
  for (const part of parts) {
    if (part.added) continue;
    for (const { index } of part.value) {
      const earlier = left[at++];
      if (earlier && !part.removed) matches.push([earlier.index, index]);
    }
  }
  return matches;
}

/** One pass that steps over a mismatch by the shorter jump. Always a true diff, if not the shortest. */
function matchGreedily(before: string[], after: string[]): Match[] {
  const nextInBefore = occurrences(before);
  const nextInAfter = occurrences(after);
  const matches: Match[] = [];
  for (let a = 0, b = 0; a < before.length && b < after.length;) {
    if (before[a] === after[b]) matches.push([a++, b++]);
    else if (nextInBefore(after[b], a) - a <= nextInAfter(before[a], b) - b) a++;
    else b++;
  }
  return matches;
}

/** Finds a line's next place at or after `from`, which must never go back. */
function occurrences(lines: string[]): (line: string | undefined, from: number) => number {
  const places = Map.groupBy([...lines.keys()].reverse(), (index) => lines[index]);
  return (line, from) => {
    const remaining = places.get(line) ?? [];
    while ((remaining.at(-1) ?? Infinity) < from) remaining.pop();
    return remaining.at(-1) ?? Infinity;
  };
}
