import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse as parseJson, type ParseError } from 'jsonc-parser';
import { parseDocument } from 'yaml';
import type { z } from 'zod';
import type { BatchRequest } from '../../operations/batch.ts';
import type { Caller } from '../../shared/caller.ts';
import { decodeText } from '../../shared/decode.ts';
import { ForemanError } from '../../shared/errors.ts';
import { parseStrictly } from '../../shared/strict-input.ts';
import { callerPath } from '../folders.ts';

const MAX_BYTES = 16 * 1024 * 1024;
const DURATIONS = ['timeout', 'no_progress', 'check_timeout', 'job_wait'] as const;

function parse(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  const json: unknown = parseJson(text, errors, { allowTrailingComma: true });
  if (errors.length === 0) return json;
  const document = parseDocument(text, { merge: true });
  const [error] = document.errors;
  if (!error) return document.toJS();
  const problem = error.message.split(/:?\n/)[0];
  throw new ForemanError(
    'invalid_input',
    `${path} is neither JSON nor YAML: ${problem}. Correct it and try again.`,
  );
}

/** The input for a batch, from its file and the command line's options, which win. */
export function readBatchFile(
  file: string,
  schema: z.ZodType<BatchRequest>,
  { checks = [], requirements = [], ...flags }: Omit<BatchRequest, 'tasks'>,
  caller: Caller,
) {
  const path = callerPath(file, caller);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory() || stats.size > MAX_BYTES) {
    const problem = stats ? 'is not a file of at most 16 MiB' : 'does not exist';
    throw new ForemanError('invalid_input', `${path} ${problem}. Give a JSON or YAML file of tasks.`);
  }
  const written = parseStrictly(schema, parse(decodeText(readFileSync(path), path), path) ?? {}, path);
  const request = {
    ...written,
    cwd: written.cwd && resolve(dirname(path), written.cwd),
    ...flags,
    checks: written.checks?.length ? [...written.checks, ...checks] : undefined,
    tasks: written.tasks.map((task) => ({
      ...task,
      checks: [...(task.checks ?? []), ...checks],
      requirements: [...(task.requirements ?? []), ...requirements],
    })),
  };
  // They have been read into milliseconds, and will be read again.
  const durations = DURATIONS.flatMap((name) =>
    request[name] === undefined ? [] : [[name, `${request[name]}ms`]],
  );
  return { ...request, ...(Object.fromEntries(durations) as object) };
}
