/** At most `limit` UTF-16 units, ending in an ellipsis if cut, and never in half a character. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, Math.max(0, limit - 1)).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

export const oneLine = (text: string): string => text.replaceAll(/\s+/g, ' ').trim();

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const hasChinese = (text: string): boolean => /\p{Script=Han}/u.test(text);

/** Joins the parts that are there, so that an absent one leaves no stray separator. */
export const joined = (parts: (string | false | undefined)[], separator: string): string =>
  parts.filter(Boolean).join(separator);
