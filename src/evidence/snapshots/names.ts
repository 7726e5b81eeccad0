import { isUtf8 } from 'node:buffer';
import { readdirSync } from 'node:fs';

// On Linux a name may be any bytes. One that is not UTF-8 carries each high byte as a lone surrogate,
// which no real name contains and which JSON preserves.
const ESCAPE_BASE = 0xdc00;

export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : ESCAPE_BASE + byte)));
}

export const pathBytes = (path: string): Buffer =>
  Buffer.concat(
    Array.from(path, (char) =>
      char.isWellFormed() ? Buffer.from(char) : Buffer.of(char.charCodeAt(0) & 0xff),
    ),
  );

/** The form of a path to hand to `node:fs`. */
export const osPath = (path: string): string | Buffer => (path.isWellFormed() ? path : pathBytes(path));

export function listNames(folder: string): string[] {
  const names = readdirSync(osPath(folder));
  const lossy = names.some((name) => name.includes('\uFFFD'));
  return (lossy ? readdirSync(osPath(folder), 'buffer').map(decodeName) : names).sort();
}

export const byPath = (a: { path: string }, b: { path: string }): number =>
  a.path < b.path ? -1 : Number(a.path > b.path);
