import { createReadStream } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';

const KEPT_AT_EACH_END = 1000;

const shorten = (line: string): string =>
  line.length > 2 * KEPT_AT_EACH_END + 1
    ? `${line.slice(0, KEPT_AT_EACH_END)}…${line.slice(-KEPT_AT_EACH_END)}`.toWellFormed()
    : line;

/** Calls `visit` with each line of a log, without colours, and with the middle of a very long line left out. */
export async function forEachLine(path: string, visit: (line: string) => void): Promise<void> {
  const emit = (line: string) => visit(stripVTControlCharacters(shorten(line)).trimEnd());
  let unfinished = '';
  for await (const chunk of createReadStream(path, 'utf8')) {
    // A lone CR redraws a progress line. One at the very end may be half of a CRLF, so it waits.
    const lines = `${unfinished}${String(chunk)}`.split(/\r?\n|\r(?!$)/);
    unfinished = shorten(lines.pop() ?? '');
    for (const line of lines) emit(line);
  }
  if (unfinished) emit(unfinished);
}

/** A copy that does not keep alive the whole chunk that the text was cut from. */
export const detached = (text: string): string => structuredClone(text);
