import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isPair, isScalar, Lexer, LineCounter, parseDocument, visit } from 'yaml';
import type { z } from 'zod';
import type { BatchRequest } from '../../operations/batch.ts';
import type { Caller } from '../../shared/caller.ts';
import { decodeText } from '../../shared/decode.ts';
import { ForemanError, messageOf } from '../../shared/errors.ts';
import { readJsonc } from '../../shared/jsonc.ts';
import { parseStrictly } from '../../shared/strict-input.ts';
import { clip } from '../../shared/text.ts';
import { callerPath } from '../folders.ts';

const MAX_BYTES = 16 * 1024 * 1024;
// The YAML parser takes several hundred bytes for each, and a long text is one.
const MAX_YAML_TOKENS = 100_000;
const DURATIONS = ['timeout', 'no_progress', 'check_timeout', 'job_wait'] as const;

/** Refuses unquoted text of which YAML would quietly drop a part, and keeps ids such as 01 as they were typed. */
function parseYaml(text: string, path: string): unknown {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { merge: true, logLevel: 'error', lineCounter });
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    Scalar(_key, scalar, ancestors) {
      const key = ancestors.findLast(isPair)?.key;
      const isUnder = (...names: unknown[]) => isScalar(key) && names.includes(key.value);
      if (typeof scalar.value === 'number' && isUnder('id', 'after')) scalar.value = scalar.source;
      const isCut =
        scalar.type === 'PLAIN' && /^\S/.test(scalar.comment ?? '') && isUnder('message', 'requirements');
      const dropped = scalar.tag?.startsWith('!') ? scalar.tag : isCut && `#${scalar.comment}`;
      if (!dropped) return;
      throw new ForemanError(
        'invalid_input',
        `${path}, line ${lineCounter.linePos(scalar.range?.[0] ?? 0).line}: YAML would drop "${clip(dropped, 60)}". Put the whole text in quotes.`,
      );
    },
  });
  return document.toJS();
}

function parse(text: string, path: string): unknown {
  const json = readJsonc(text, path);
  if ('value' in json) return json.value;
  if (!new Lexer().lex(text).drop(MAX_YAML_TOKENS).next().done) {
    throw new ForemanError(
      'invalid_input',
      `${path} has more than ${MAX_YAML_TOKENS.toLocaleString('en')} YAML tokens, which is the limit. Split the batch, or write it as JSON.`,
    );
  }
  try {
    return parseYaml(text, path);
  } catch (error) {
    if (error instanceof ForemanError) throw error;
    const problem = messageOf(error).split(/:?\n/)[0];
    throw new ForemanError(
      'invalid_input',
      `${path} is neither JSON nor YAML: ${problem}. Correct it and try again.`,
    );
  }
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
