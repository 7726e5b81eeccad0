import { isDeepStrictEqual } from 'node:util';
import { ForemanError } from '../../shared/errors.ts';

export type Table = Record<string, unknown>;

/** A config format whose edits change one value and leave the rest of the text as it is. */
export interface Format {
  /** Throws for a broken file. */
  parse(text: string): Table;
  /** Sets the value at `path`, making the tables above it; `undefined` removes it. */
  set(text: string, path: string[], value: unknown): string;
}

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

export const asTable = (value: unknown): Table => (isTable(value) ? value : {});

export const stringsIn = (value: unknown): string[] =>
  Array.isArray(value) ? value.filter((item) => typeof item === 'string') : [];

export const valueAt = (data: unknown, path: string[]): unknown =>
  path.reduce((value, key) => asTable(value)[key], data);

/** A copy of `data` with the value at `path` set, or removed if it is undefined. */
export function withValue(data: Table, [key = '', ...rest]: string[], value: unknown): Table {
  const { [key]: old = {}, ...others } = data;
  if (rest.length === 0) return value === undefined ? others : { ...data, [key]: value };
  if (!isTable(old)) throw new ForemanError('invalid_input', `"${key}" should hold named entries`);
  return { ...data, [key]: withValue(old, rest, value) };
}

// Parsers differ in the prototype that they give to tables, and cloning evens that out.
export const sameData = (left: unknown, right: unknown): boolean =>
  isDeepStrictEqual(structuredClone(left), structuredClone(right));

export const lineEndOf = (text: string): string => /\r\n|\n/.exec(text)?.[0] ?? '\n';

/** Adds a paragraph at the end, in the text's own line ends. */
export function appendParagraph(text: string, paragraph: string): string {
  const gap = text === '' ? '' : text.endsWith('\n') ? '\n' : '\n\n';
  return text + (gap + paragraph).replaceAll('\n', lineEndOf(text));
}

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;
