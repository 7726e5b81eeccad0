export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
export type DurationUnit = keyof typeof UNITS;

const isUnit = (text: string): text is DurationUnit => Object.hasOwn(UNITS, text);

/** Milliseconds in `90s`, `1.5h` or a bare number of `bareUnit`; undefined if it is none of these. */
export function parseDuration(value: string | number, bareUnit: DurationUnit): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(String(value).trim().toLowerCase());
  const unit = match?.[2] || bareUnit;
  return match && isUnit(unit) ? Math.round(Number(match[1]) * UNITS[unit]) : undefined;
}

export function formatDuration(ms: number): string {
  if (ms < SECOND) return `${Math.round(ms)}ms`;
  const unit = ms < 2 * MINUTE ? 's' : ms < 2 * HOUR ? 'm' : ms < 2 * DAY ? 'h' : 'd';
  return `${Number((ms / UNITS[unit]).toFixed(1))}${unit}`;
}
