import { isAbsolute, posix, relative } from 'node:path';
import type { CheckResult, Citation } from '../runs/run.ts';
import type { FileChange, FolderView } from './types.ts';

export interface Citable {
  folder: string;
  files: FolderView;
  changes: FileChange[];
  checks: CheckResult[];
}

const squeeze = (text: string) => text.replaceAll(/\s+/g, '');

/** A path as a model writes it, in the form that snapshots use. */
export const projectPath = (folder: string, path: string): string =>
  posix.normalize((isAbsolute(path) ? relative(folder, path) : path).replaceAll('\\', '/'));

/** Whether the quote, white space aside, stands in the text and touches that line. */
export function quoteIsAt(text: string, line: number, quote: string): boolean {
  const wanted = squeeze(quote);
  const lines = text.split('\n').map(squeeze);
  const cited = lines[line - 1];
  if (!wanted || !cited) return false;
  const start = lines.slice(0, line - 1).join('').length;
  const found = lines.join('').indexOf(wanted, Math.max(0, start - wanted.length + 1));
  return found !== -1 && found < start + cited.length;
}

/** What is wrong with a citation, in words for the reviewer; undefined if it is true. */
export async function citationFault(
  citation: Citation,
  met: boolean,
  known: Citable,
): Promise<string | undefined> {
  if ('check' in citation) {
    const check = known.checks.find(({ command }) => squeeze(command) === squeeze(citation.check));
    if (!check) return `"${citation.check}" is not among the checks that were run`;
    return met && !check.passed ? `the check "${check.command}" did not pass` : undefined;
  }
  if ('change' in citation) {
    const folder = `${citation.change.replace(/\/$/, '')}/`;
    const names = (path: string | undefined) => `${path}/`.startsWith(folder);
    return known.changes.some(({ path, from }) => names(path) || names(from))
      ? undefined
      : `${citation.change} is not in the change list`;
  }
  const text = await known.files.readText(citation.path);
  if (text === undefined) return `${citation.path} is not a text file of the project`;
  return quoteIsAt(text, citation.line, citation.quote)
    ? undefined
    : `the quote is not at line ${citation.line} of ${citation.path}`;
}
