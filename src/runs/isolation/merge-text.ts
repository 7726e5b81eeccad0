import { byteLines, type Edit, editsBetween } from '../../evidence/snapshots/lines.ts';

type Side = 'ours' | 'theirs';

/** Edits from both sides that touch or overlap, with the lines of the base that they cover. */
type Region = { start: number; end: number } & Record<Side, Edit[]>;

/** A three-way merge by lines. As in git, edits conflict when no unchanged line lies between them. */
export function mergeText(base: Buffer, ours: Buffer, theirs: Buffer): { data: Buffer; clean: boolean } {
  const lines = byteLines(base);
  const between = (start: number, end: number) => lines.slice(start, end).join('');
  const edited = ({ start, end }: Region, edits: Edit[]) =>
    edits.map((edit, n) => between(edits[n - 1]?.end ?? start, edit.start) + edit.lines.join('')).join('') +
    between(edits.at(-1)?.end ?? start, end);

  let text = '';
  let at = 0;
  let clean = true;
  for (const region of regionsOf(
    editsBetween(lines, byteLines(ours)),
    editsBetween(lines, byteLines(theirs)),
  )) {
    const [left, right] = [edited(region, region.ours), edited(region, region.theirs)];
    text += between(at, region.start);
    at = region.end;
    if (region.theirs.length === 0 || left === right) text += left;
    else if (region.ours.length === 0) text += right;
    else {
      clean = false;
      const original = ended(between(region.start, region.end));
      text += `<<<<<<< current\n${ended(left)}||||||| original\n${original}=======\n${ended(right)}>>>>>>> incoming\n`;
    }
  }
  return { data: Buffer.from(text + between(at, lines.length), 'latin1'), clean };
}

export const hasConflictMarkers = (text: string): boolean => /^(<{7} current|>{7} incoming)\r?$/m.test(text);

const ended = (text: string): string => (text === '' || text.endsWith('\n') ? text : `${text}\n`);

function regionsOf(ours: Edit[], theirs: Edit[]): Region[] {
  const sided = (side: Side, edits: Edit[]) => edits.map((edit) => ({ side, edit }));
  const all = [...sided('ours', ours), ...sided('theirs', theirs)].sort(
    (a, b) => a.edit.start - b.edit.start,
  );
  const regions: Region[] = [];
  for (const { side, edit } of all) {
    let region = regions.at(-1);
    if (!region || edit.start > region.end) {
      regions.push((region = { start: edit.start, end: edit.end, ours: [], theirs: [] }));
    }
    region.end = Math.max(region.end, edit.end);
    region[side].push(edit);
  }
  return regions;
}
