import type { FileChange, FileState } from '../types.ts';
import { byteLines, type Edit, editsBetween, isBinary } from './lines.ts';
import type { Objects } from './objects.ts';

const CONTEXT = 3;

const gitMode = ({ type, mode }: FileState): string =>
  type === 'symlink' ? '120000' : `100${(mode & 0o777).toString(8).padStart(3, '0')}`;

/** A name with a line break in it must not pass for more lines of the diff. */
const quotePath = (path: string): string => (/[\p{Cc}\p{Cs}"\\]/u.test(path) ? JSON.stringify(path) : path);

/** One file's change as a unified diff, with git's headers. */
export function formatPatch(objects: Objects, { path, from = path, before, after }: FileChange): string {
  const [oldName, newName] = [quotePath(`a/${from}`), quotePath(`b/${path}`)];
  const lines = [`diff --git ${oldName} ${newName}`];
  if (after && !before) lines.push(`new file mode ${gitMode(after)}`);
  if (before && !after) lines.push(`deleted file mode ${gitMode(before)}`);
  if (before && after && gitMode(before) !== gitMode(after)) {
    lines.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  }
  if (from !== path) lines.push(`rename from ${quotePath(from)}`, `rename to ${quotePath(path)}`);
  const header = `${lines.join('\n')}\n`;
  if (before?.hash === after?.hash) return header;

  const sizes = `${before?.size ?? 0} -> ${after?.size ?? 0} bytes`;
  if (before?.kept === false || after?.kept === false) return `${header}Contents not kept (${sizes})\n`;
  const contents = (state?: FileState) => (state ? objects.require(state.hash) : Buffer.alloc(0));
  const [oldData, newData] = [contents(before), contents(after)];
  if (isBinary(oldData) || isBinary(newData)) return `${header}Binary file (${sizes})\n`;
  const hunks = formatHunks(byteLines(oldData), byteLines(newData));
  if (hunks === '') return header;
  const names = `--- ${before ? oldName : '/dev/null'}\n+++ ${after ? newName : '/dev/null'}\n`;
  return header + names + Buffer.from(hunks, 'latin1').toString();
}

function formatHunks(before: string[], after: string[]): string {
  const marked = (mark: string, lines: string[]) =>
    lines
      .map((line) => mark + (line.endsWith('\n') ? line : `${line}\n\\ No newline at end of file\n`))
      .join('');
  const range = (start: number, count: number) => `${count === 0 ? start : start + 1},${count}`;
  let text = '';
  let shift = 0;
  for (const hunk of groupNearby(editsBetween(before, after))) {
    const first = Math.max(0, hunk.start - CONTEXT);
    const last = Math.min(before.length, hunk.end + CONTEXT);
    let body = '';
    let growth = 0;
    let at = first;
    for (const { start, end, lines } of hunk.edits) {
      body +=
        marked(' ', before.slice(at, start)) + marked('-', before.slice(start, end)) + marked('+', lines);
      growth += lines.length - (end - start);
      at = end;
    }
    text += `@@ -${range(first, last - first)} +${range(first + shift, last - first + growth)} @@\n`;
    text += body + marked(' ', before.slice(at, last));
    shift += growth;
  }
  return text;
}

function groupNearby(edits: Edit[]): { start: number; end: number; edits: Edit[] }[] {
  const groups: ReturnType<typeof groupNearby> = [];
  for (const edit of edits) {
    const open = groups.at(-1);
    if (open && edit.start - open.end <= 2 * CONTEXT) {
      open.edits.push(edit);
      open.end = edit.end;
    } else groups.push({ start: edit.start, end: edit.end, edits: [edit] });
  }
  return groups;
}
