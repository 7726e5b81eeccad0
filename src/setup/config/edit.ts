import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { ForemanError } from '../../shared/errors.ts';
import { isInside } from '../../shared/paths.ts';
import type { Plan } from '../step.ts';
import { keepingMark, naming, readExact, replaceIfUnchanged } from './file.ts';
import { backUp, digest, editRecords, forget, remember } from './journal.ts';

const MAX_ATTEMPTS = 5;

/** Our part of one file. Both functions get '' for a missing file, and return the same text if there is nothing to do. */
export interface FileEdit {
  /** The id of the step that makes it. */
  id: string;
  file: string;
  add(text: string): string;
  remove(text: string): string;
  /** The mode of the file, if we make it. Owner-only by default. */
  mode?: number;
}

type Rewrite = (before: string | undefined) => string | undefined;
type OnWrite = (before: string | undefined, after: string | undefined, backup: string | undefined) => void;

/** Plans to pass a file through `rewrite`. Applying reads it afresh, since its owner may have written it meanwhile. */
function planRewrite(
  home: string,
  { file, mode }: Pick<FileEdit, 'file' | 'mode'>,
  change: string,
  rewrite: Rewrite,
  onWritten?: OnWrite,
): Plan {
  const read = () => {
    const before = readExact(file);
    return { before, after: rewrite(before) };
  };
  const planned = naming(file, read);
  if (planned.before === planned.after) return { status: 'unchanged' };

  const apply = () => {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const { before, after } = read();
      if (before === after) return {};
      const backup = before === undefined ? undefined : backUp(home, file, before);
      if (!replaceIfUnchanged(file, before, after, mode)) continue;
      onWritten?.(before, after, backup);
      return { backup };
    }
    throw new ForemanError('conflict', 'another program keeps writing it');
  };
  return { change, apply: () => naming(file, apply) };
}

const through =
  (edit: (text: string) => string): Rewrite =>
  (before) => {
    const after = keepingMark(before ?? '', edit);
    return before === undefined && after === '' ? undefined : after;
  };

/** An edit that `uninstall` does not take back. */
export const planOneWayEdit = (
  home: string,
  file: string,
  change: string,
  edit: (text: string) => string,
): Plan => planRewrite(home, { file }, change, through(edit));

function topmostMissing(folder: string): string | undefined {
  return existsSync(folder) ? undefined : (topmostMissing(dirname(folder)) ?? folder);
}

function removeEmptyFolders(folder: string, topmost: string): void {
  if (!isInside(topmost, folder) || !existsSync(folder) || readdirSync(folder).length > 0) return;
  rmdirSync(folder);
  removeEmptyFolders(dirname(folder), topmost);
}

export function planAdd(home: string, edit: FileEdit, change: string): Plan {
  const { id: step, file } = edit;
  const remove = (text = '') => keepingMark(text, (bare) => edit.remove(bare));
  const madeFolder = topmostMissing(dirname(file));
  const rewrite = through((text) => edit.add(text));
  return planRewrite(home, edit, change, rewrite, (before = '', after, backup) => {
    const isFirstEdit = remove(before) === before;
    if (isFirstEdit) remember(home, { step, file, backup, madeFolder, remainder: digest(remove(after)) });
  });
}

/**
 * Takes our part out. If nothing else has changed since we added it, the file gets its old bytes back, or goes if we
 * made it: that also undoes what the text cannot tell, such as whether an empty `mcpServers` was there before.
 */
export function planRemove(home: string, edit: FileEdit, change: string): Plan {
  const { id, file } = edit;
  const remove = through((text) => edit.remove(text));
  // The record may be another step's: several clients read one `.mcp.json`.
  const recordFor = (rest = '') =>
    editRecords(home).find((record) => record.file === file && record.remainder === digest(rest));
  const rewrite: Rewrite = (before) => {
    const after = remove(before);
    const record = after === before ? undefined : recordFor(after);
    // A file that held nothing but our part is ours, even if its record was lost.
    if (!record) return after === '' && before !== '' ? undefined : after;
    return record.backup === undefined ? undefined : (readExact(record.backup) ?? after);
  };
  return planRewrite(home, edit, change, rewrite, (before) => {
    const record = recordFor(remove(before));
    forget(home, record?.step ?? id, file);
    if (record?.madeFolder) removeEmptyFolders(dirname(file), record.madeFolder);
  });
}
