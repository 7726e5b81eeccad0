import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'ini';
import { z } from 'zod';
import { decodeText } from '../shared/decode.ts';
import { parseStrictly } from '../shared/strict-input.ts';
import { reportState } from './fields.ts';
import type { ReportRules } from './status-rules.ts';
import { REPORT_STATES, type ReportState } from './types.ts';

export interface StatusSettings extends ReportRules {
  file: string;
  push: { enabled: boolean; targets: ReportState[]; session?: string };
}

const count = z.coerce.number().int().nonnegative();
const states = z
  .string()
  .transform((list) => list.split(/[\s,，]+/).filter(Boolean))
  .pipe(z.array(reportState));
const toggle = z.coerce.string().pipe(z.stringbool());

/** `true` stands for every state, and `false` for none. */
const spellOutSwitch = (value: unknown) =>
  typeof value === 'boolean' ? (value ? REPORT_STATES.join() : '') : value;

/** The names in an INI file have no letter case. */
const withLowerCaseNames = (value: unknown): unknown =>
  typeof value === 'object' && value !== null
    ? Object.fromEntries(
        Object.entries(value).map(([name, inner]) => [name.toLowerCase(), withLowerCaseNames(inner)]),
      )
    : value;

const schema = z
  .object({
    status: z
      .strictObject({
        enabled: z.preprocess(spellOutSwitch, states).default([...REPORT_STATES]),
        // dsh-ai-bridge's own log file. Accepted so that its settings can be copied as they are.
        file: z.string().optional(),
      })
      .prefault({}),
    limits: z
      .strictObject({
        max_message_chars: count.positive().default(500),
        min_interval_ms: count.default(2000),
        progress_min_interval_ms: count.default(10_000),
      })
      .prefault({}),
    push: z
      .strictObject({
        enabled: toggle.default(false),
        targets: states.default(['started', 'need_input', 'done', 'failed']),
        session: z.string().optional(),
      })
      .prefault({}),
  })
  .strict();

/** Read on every use, so that an edit needs no restart. */
export function readStatusSettings(home: string): StatusSettings {
  const file = join(home, 'status.ini');
  const written = existsSync(file) ? parse(decodeText(readFileSync(file), file)) : {};
  const { status, limits, push } = parseStrictly(schema, withLowerCaseNames(written), file);
  return {
    file,
    enabled: status.enabled,
    maxMessageChars: limits.max_message_chars,
    minIntervalMs: limits.min_interval_ms,
    progressMinIntervalMs: limits.progress_min_interval_ms,
    push: { ...push, session: push.session || undefined },
  };
}
