/** At most `limit` UTF-16 units, ending in an ellipsis if cut, and never in half a character. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, Math.max(0, limit - 1)).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

export const oneLine = (text: string): string => text.replaceAll(/\s+/g, ' ').trim();

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const hasChinese = (text: string): boolean => /\p{Script=Han}/u.test(text);
