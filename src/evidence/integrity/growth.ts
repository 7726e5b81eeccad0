import { isWord, spellCode, split, type Token } from './tokens.ts';

/** What comes just before a list of test cases. */
const TABLE =
  /(?:\. each \(|parametrize \( [^[]*,|\b(?:\w*(?:[cC]ases|CASES|[tT]ests|TESTS|[tT]able|[eE]xamples|[sS]cenarios)|tcs|tt) :?=(?: &| vec !| \[ \] \w+| map \[ string \] \w+)?)$/;
const ASSERTION =
  /^(?:await )?(?:expect\b|assert|debug_assert|self \. assert|require \. |t \. (?:assert|is|true|false|deepEqual|equal|Run|test|Log|Helper|Parallel)|with (?:pytest \. raises|self \. assertRaises)|# \[ (?:test_)?case )/;
const GO_ASSERTION = /^if [^{]*\{ t \. (?:Error|Fatal)f? \(/;
const VARIABLE = /^(?:(?:const|let(?: mut)?|var) )?(\w+)(?: , \w+)? :?= /;
/** What could end a test early, or change what its other statements see. */
const INTERFERES =
  /\b(?:return|continue|break|[sS]kip\w*|xfail|_?[eE]xit|Goexit|todo|only|mock\w*|patch|spyOn|stub\w*|setattr)\b|\. \w+ = /;

const LOOK_AROUND = 40;

/** Maps the start of each stretch that only adds a case or an assertion to its end. */
function harmlessStretches(tokens: Token[], namesInUse: Set<string>): Map<number, number> {
  const stretches = new Map<number, number>();
  const structEnds = new Set<number>();
  for (const [index, { text, reach }] of tokens.entries()) {
    if (text !== '{' && text !== '[') continue;
    if (tokens[index - 1]?.text === 'struct') structEnds.add(index + reach);
    const inside = [index + 1, index + reach] as const;
    if (structEnds.has(index - 1) || TABLE.test(spellCode(tokens.slice(Math.max(0, index - 12), index)))) {
      for (const [from, to] of split(tokens, ...inside, (each) => each.text === ',')) {
        // A first row brings the comma after it, any other the comma before it.
        stretches.set(from, from === index + 1 && tokens[to]?.text === ',' ? to + 1 : to);
      }
    } else if (text === '{') {
      for (const [from, to] of split(tokens, ...inside, ({ starts }) => starts)) {
        const opening = spellCode(tokens.slice(from, Math.min(to, from + LOOK_AROUND)));
        const variable = VARIABLE.exec(opening)?.[1];
        if (ASSERTION.test(opening) || GO_ASSERTION.test(opening) || (variable && !namesInUse.has(variable)))
          stretches.set(from, to);
      }
    }
  }
  return stretches;
}

/** Whether `after` is `before` with nothing but further cases and assertions. */
export function onlyGrew(before: Token[], after: Token[]): boolean {
  const stretches = harmlessStretches(after, new Set(before.map(({ text }) => text).filter(isWord)));
  let matched = 0;
  const comesNext = (from: number, to: number) => {
    for (let index = from; index < to; index++)
      if (after[index]?.text !== before[matched + index - from]?.text) return false;
    return true;
  };
  for (let index = 0; index < after.length;) {
    const end = stretches.get(index);
    if (end !== undefined && !comesNext(index, end)) {
      if (INTERFERES.test(spellCode(after.slice(index, end)))) return false;
      index = end;
    } else if (after[index++]?.text !== before[matched++]?.text) return false;
  }
  return matched === before.length;
}
