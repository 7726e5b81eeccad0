import { parse, printParseErrorCode, visit } from 'jsonc-parser';
import { ForemanError } from './errors.ts';

const MAX_NESTING = 100;
const MAX_VALUES = 100_000;
const OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

class Malformed extends Error {}

/** Reads JSON as people write it, or finds its first mistake. `source` names it if it is past a limit. */
export function readJsonc(text: string, source: string): { value: unknown } | { mistake: string } {
  let depth = 0;
  let values = 0;
  function refuse(problem: string): never {
    throw new ForemanError('invalid_input', `${source} ${problem}, which is the limit. Make it smaller.`);
  }
  function count(): void {
    if (++values > MAX_VALUES) refuse(`has more than ${MAX_VALUES.toLocaleString('en')} values`);
  }
  function enter(): void {
    if (++depth > MAX_NESTING) refuse(`is nested more than ${MAX_NESTING} deep`);
    count();
  }
  const leave = () => void (depth -= 1);
  // `parse` alone would recurse without bound, and collect every mistake.
  try {
    visit(
      text,
      {
        onObjectBegin: enter,
        onArrayBegin: enter,
        onObjectEnd: leave,
        onArrayEnd: leave,
        onLiteralValue: count,
        onError(code, _offset, _length, line) {
          throw new Malformed(`line ${line + 1}, is not valid JSON (${printParseErrorCode(code)})`);
        },
      },
      OPTIONS,
    );
  } catch (error) {
    if (error instanceof Malformed) return { mistake: error.message };
    throw error;
  }
  return { value: parse(text, [], OPTIONS) };
}
