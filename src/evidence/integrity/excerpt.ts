import { clip, oneLine } from '../../shared/text.ts';
import { subtract } from './multiset.ts';

const LINES_EACH_WAY = 2;
const LINE_LENGTH = 110;

const tidy = (lines: string[]) => lines.map(oneLine).filter(Boolean);

function marked(sign: string, lines: string[]): string[] {
  const shown = lines.slice(0, LINES_EACH_WAY).map((line) => `${sign} ${clip(line, LINE_LENGTH)}`);
  return lines.length > LINES_EACH_WAY
    ? [...shown, `${sign} (${lines.length - LINES_EACH_WAY} more)`]
    : shown;
}

/** The first few lines that are on only one side, marked as in a diff. */
export function excerptOf(before: string[], after: string[]): string {
  const [old, current] = [tidy(before), tidy(after)];
  const lines = [...marked('-', subtract(old, current)), ...marked('+', subtract(current, old))];
  return lines.join('\n') || 'the order or the white space of its lines changed';
}
