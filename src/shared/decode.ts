import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { ForemanError } from './errors.ts';

/** Text as a user saved it: UTF-8, or UTF-16 with a byte-order mark. `source` names it in the error. */
export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    throw new ForemanError('invalid_input', `${source} is not UTF-8 text. Save it as UTF-8.`, {
      cause: error,
    });
  }
}
