import { sep } from 'node:path';
import type { CopyPlace } from './copy.ts';

/** Makes each mention of the folder `from`, or of a path in it, a mention of `to`. */
export function repoint(text: string, from: string, to: string): string {
  let result = text;
  // Windows paths are also written with forward slashes, and with doubled backslashes.
  for (const separator of sep === '/' ? ['/'] : ['\\', '/', '\\\\']) {
    const literal = from.replaceAll(sep, separator).replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&');
    const mention = new RegExp(`(?<![\\w.])${literal}(?![\\w.\\u0080-\\uffff-])`, 'g');
    result = result.replaceAll(mention, () => to.replaceAll(sep, separator));
  }
  return result;
}

/** A check or a variable that names the user's folder would have the original tested in place of the copy. */
export const inCopy = (text: string, copy: CopyPlace | undefined): string =>
  copy ? repoint(text, copy.projectRoot, copy.root) : text;
