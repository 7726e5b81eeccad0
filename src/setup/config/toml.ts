import { parse as parseForPatch, patch } from '@decimalturn/toml-patch';
import { parse as parseToml, stringify, TomlError } from 'smol-toml';
import { ForemanError } from '../../shared/errors.ts';
import {
  appendParagraph,
  asTable,
  isTable,
  sameData,
  valueAt,
  withValue,
  type Format,
  type Table,
} from './data.ts';

function parse(text: string): Table {
  try {
    return parseToml(text, { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the parser's message quotes the file, which may hold keys.
    const cause = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new ForemanError('invalid_input', `it is not valid TOML (${cause} at line ${error.line})`);
  }
}

/** A table that only held what was removed is gone from the text too. */
function withoutEmptyParents(data: Table, path: string[]): Table {
  const parent = path.slice(0, -1);
  const isEmpty = parent.length > 0 && Object.keys(asTable(valueAt(data, parent))).length === 0;
  return isEmpty ? withoutEmptyParents(withValue(data, parent, undefined), parent) : data;
}

/** Drops the `[path]` table and its sub-tables line by line, which keeps every comment that has its own line. */
function dropSections(text: string, path: string[]): string {
  const kept: string[] = [];
  let inside = false;
  for (const line of text.split(/(?<=\n)/)) {
    const header = /^\s*\[\[?([^\]]+)\]\]?\s*(?:#.*)?\s*$/.exec(line)?.[1];
    if (header !== undefined) {
      const keys = header.split('.').map((key) => key.trim().replaceAll(/["']/g, ''));
      inside = path.every((key, index) => keys[index] === key);
      if (inside && kept.at(-1)?.trim() === '') kept.pop();
    }
    if (!inside || /^\s*(?:#|$)/.test(line)) kept.push(line);
  }
  return kept.join('');
}

export const toml: Format = {
  parse,
  set(text, path, value) {
    const data = parse(text);
    const old = valueAt(data, path);
    if (sameData(old, value)) return text;
    const expected = withoutEmptyParents(withValue(data, path, value), path);

    // Whole tables are added and dropped as text, because `patch` puts a new one under a neighbour's comment and
    // takes that comment away with it. Inline tables and dotted keys fail the check, and are left to `patch`.
    const attempts = [() => patch(text, withValue(parseForPatch(text), path, value))];
    if (isTable(old) && value === undefined) attempts.unshift(() => dropSections(text, path));
    if (old === undefined && isTable(value))
      attempts.unshift(() => appendParagraph(text, `${stringify(withValue({}, path, value)).trimEnd()}\n`));

    for (const attempt of attempts) {
      try {
        const edited = attempt();
        if (sameData(withoutEmptyParents(parse(edited), path), expected)) return edited;
      } catch {
        // This way of editing does not suit the file; the next may.
      }
    }
    throw new ForemanError(
      'invalid_input',
      `"${path.join('.')}" cannot be changed without disturbing the rest`,
    );
  },
};
