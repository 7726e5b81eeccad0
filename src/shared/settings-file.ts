import { readFileSync, statSync } from 'node:fs';
import type { z } from 'zod';
import { decodeText } from './decode.ts';
import { ForemanError } from './errors.ts';
import { readJsonc } from './jsonc.ts';
import { parseStrictly } from './strict-input.ts';

const MAX_BYTES = 256 * 1024;

/** Reads a JSON file that people edit, comments and trailing commas included. A missing or empty one reads as `{}`. */
export function readSettingsFile<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && (!stats.isFile() || stats.size > MAX_BYTES)) {
    throw new ForemanError('invalid_input', `${path} must be a file of at most 256 KiB. Fix or remove it.`);
  }
  const text = stats ? decodeText(readFileSync(path), path) : '';
  const json = readJsonc(text, path);
  if ('value' in json) return parseStrictly(schema, json.value ?? {}, path);
  throw new ForemanError('invalid_input', `${path}, ${json.mistake}. Fix or remove the file.`);
}
