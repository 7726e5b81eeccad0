import { clip, oneLine } from '../../shared/text.ts';

const MAX_CELL = 70;

const width = (text: string) =>
  text.length + (text.match(/[\p{Script=Han}\u3000-\u30FF\uFF00-\uFF60]/gu)?.length ?? 0);

export function table(headings: string[], rows: (string | number | null | undefined)[][]): string {
  if (rows.length === 0) return 'None.';
  const cells = [headings, ...rows].map((row) =>
    row.map((cell) => clip(oneLine(String(cell ?? '')), MAX_CELL)),
  );
  const widths = headings.map((_, column) => Math.max(...cells.map((row) => width(row[column] ?? ''))));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - width(cell)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
