import { useEffect, useState } from 'react';
import type { Item } from '../../overview/types.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/duration.ts';
import type { Tone } from './ui.tsx';
import type { Words } from './words/en.ts';

export const compact = (count: number, words: Words): string =>
  count.toLocaleString(words.locale, { notation: 'compact', maximumFractionDigits: 1 });

export function elapsed(ms: number, { locale }: Words): string {
  const part = (amount: number, unit: string): string =>
    Math.floor(amount).toLocaleString(locale, { style: 'unit', unit, unitDisplay: 'narrow' });
  if (ms < MINUTE) return part(Math.max(SECOND, ms) / SECOND, 'second');
  if (ms < HOUR) return `${part(ms / MINUTE, 'minute')} ${part((ms % MINUTE) / SECOND, 'second')}`;
  return `${part(ms / HOUR, 'hour')} ${part((ms % HOUR) / MINUTE, 'minute')}`;
}

/** The time of day, with the date if that is not today's. */
export function moment(at: number, { locale }: Words): string {
  const date = new Date(at);
  const day =
    date.toDateString() === new Date().toDateString() ? {} : ({ month: 'short', day: 'numeric' } as const);
  return date.toLocaleString(locale, { ...day, hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
}

export function useNow(ticking: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = ticking ? setInterval(() => setTick(Date.now()), SECOND) : undefined;
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}

export const senderName = (sender: string, { senders }: Words): string =>
  new Map(Object.entries(senders)).get(sender) ?? sender;

const TONES: Record<Item['stage'] | NonNullable<Item['verdict']>, Tone> = {
  queued: 'idle',
  pending: 'idle',
  received: 'idle',
  cancelled: 'idle',
  running: 'busy',
  checking: 'busy',
  claimed: 'busy',
  started: 'busy',
  progress: 'busy',
  waiting: 'warn',
  interrupted: 'warn',
  unverified: 'idle',
  completed: 'good',
  verified: 'good',
  failed: 'bad',
  rejected: 'bad',
};

/** One word for where an item stands: its verdict if it completed, else its stage. */
export function standing(
  { stage, verdict, doubtful, report }: Item,
  words: Words,
): { text: string; tone: Tone } {
  if (report?.stale) return { text: words.stale, tone: 'warn' };
  const key = (stage === 'completed' && verdict) || stage;
  const percent = stage === 'progress' && report?.percent !== undefined ? ` ${report.percent}%` : '';
  return {
    text: words.standing[key] + percent,
    tone: key === 'unverified' && doubtful ? 'warn' : TONES[key],
  };
}
