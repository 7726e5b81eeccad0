// Reading and replacing a file that belongs to another program.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf, ForemanError, messageOf } from '../../shared/errors.ts';
import { PRIVATE_FILE } from '../../shared/home.ts';

const MAX_MEGABYTES = 64;
const BOM = '\uFEFF';

/** The file's text with its byte-order mark, or undefined if there is no such file. */
export function readExact(file: string): string | undefined {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new ForemanError('invalid_input', 'it is not a file');
  if (stats.size > MAX_MEGABYTES * 2 ** 20)
    throw new ForemanError('invalid_input', `it is larger than the limit of ${MAX_MEGABYTES} MB`);
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(fs.readFileSync(file));
  } catch (error) {
    if (codeOf(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw new ForemanError('invalid_input', 'it is not saved as UTF-8');
  }
}

const withoutMark = (text: string): string => (text.startsWith(BOM) ? text.slice(1) : text);

/** Applies an edit that knows nothing of byte-order marks. */
export const keepingMark = (text: string, edit: (text: string) => string): string =>
  (text.startsWith(BOM) ? BOM : '') + edit(withoutMark(text));

/** Runs `work`, and puts the file's name and the next step around whatever is wrong with it. */
export function naming<Result>(file: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const message = `Cannot use ${file}: ${messageOf(error)}. It was left as it is; correct it and try again.`;
    throw new ForemanError('invalid_input', message, { cause: error });
  }
}

/** Reads a file through a parser. A missing file reads as an empty one. */
export const readWith = <Data>(file: string, parse: (text: string) => Data): Data =>
  naming(file, () => parse(withoutMark(readExact(file) ?? '')));

/** Follows links, even one whose target does not exist yet. */
function finalTarget(file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync(file);
  if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) return file;
  return finalTarget(resolve(fs.realpathSync(dirname(file)), fs.readlinkSync(file)));
}

/**
 * Replaces the file with `text`, or removes it, unless it no longer holds `expected`. Its owner takes no lock that we
 * could share, so the new text is made ready first and the comparison comes at the last moment.
 */
export function replaceIfUnchanged(
  file: string,
  expected: string | undefined,
  text: string | undefined,
  newFileMode: number = PRIVATE_FILE.mode,
): boolean {
  const target = finalTarget(file);
  const old = fs.statSync(target, { throwIfNoEntry: false });
  const ready = `${target}.${randomUUID()}.tmp`;
  // Renaming would get past a file that its owner made read-only.
  if (old) fs.accessSync(target, fs.constants.W_OK);
  try {
    if (text !== undefined) {
      fs.mkdirSync(dirname(target), { recursive: true });
      fs.writeFileSync(ready, text, { ...PRIVATE_FILE, flush: true });
      fs.chmodSync(ready, old?.mode ?? newFileMode);
      if (old && process.getuid?.() === 0) fs.chownSync(ready, old.uid, old.gid);
    }
    if (readExact(target) !== expected) return false;
    if (text === undefined) fs.rmSync(target);
    // Renaming would part the file from its other hard links.
    else if (old && old.nlink > 1) fs.writeFileSync(target, text);
    else fs.renameSync(ready, target);
    return true;
  } finally {
    fs.rmSync(ready, { force: true });
  }
}
