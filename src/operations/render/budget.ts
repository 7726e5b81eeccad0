import { clip } from '../../shared/text.ts';

export interface Section {
  heading?: string;
  /** Each item may span lines. */
  items: string[];
}

const MIN_ITEM = 60;

const whole = ({ heading, items }: Section) =>
  [...(heading === undefined ? [] : [heading]), ...items].join('\n');

/** As many items as fit, each cut to an even share if need be, and a count of the rest. */
function shorten({ heading, items }: Section, budget: number): string {
  const more = (count: number) => `  … ${count} more`;
  const lines = heading === undefined ? [] : [clip(heading, budget)];
  let room = budget - (lines[0]?.length ?? 0) - (items.length > 1 ? more(items.length).length + 1 : 0);
  const share = Math.max(4 * MIN_ITEM, Math.floor(room / items.length) - 1);
  let shown = 0;
  for (const item of items) {
    if (room - 1 < Math.min(MIN_ITEM, item.length)) break;
    const line = clip(item, Math.min(share, room - 1));
    lines.push(line);
    room -= line.length + 1;
    shown += 1;
  }
  if (shown < items.length) lines.push(more(items.length - shown));
  return clip(lines.join('\n'), budget);
}

export const joinSections = (sections: Section[]): string =>
  sections
    .filter(({ items }) => items.length > 0)
    .map(whole)
    .join('\n');

/** Fits sections into a budget. Short ones stay whole, and long ones share what is left evenly. */
export function fitSections(sections: Section[], budget: number): string {
  const entries = sections
    .filter(({ items }) => items.length > 0)
    .map((section) => ({ section, text: whole(section) }));
  let room = budget;
  for (const [index, entry] of entries.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    const share = Math.floor(room / (entries.length - index)) - 1;
    if (entry.text.length > share) entry.text = shorten(entry.section, share);
    room -= entry.text.length + 1;
  }
  return entries.map(({ text }) => text).join('\n');
}
