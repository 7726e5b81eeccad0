import { clip } from '../../shared/text.ts';
import { detached } from './lines.ts';

const MAX_EXCERPT = 3000;
const MAX_LINE = 240;
const MIN_SHARE = 700;
const MAX_BLOCKS = 8;
const MAX_BLOCK_LINES = 40;
const TAIL_LINES = 60;
const SUMMARY_LINES = 4;

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'));

/** Lines that open an explanation, most telling first: code that does not build, a failed test, any error. */
const OPENERS = [
  anyOf(
    /^error(?:\[E\d+\])?: (?!test failed|could not compile|\d+ targets? failed|doctest failed|script |expect\()/,
    /^\S+(?:\(\d+,\d+\):|:\d+:\d+ -) error \w+/,
    /^\S+:\d+(?::\d+)?: (?:fatal )?error\b/,
    /^\S+\.go:\d+:\d+: /,
  ),
  anyOf(
    /^test at \S+:\d+/,
    /^\s*not ok \d+(?!.* # TODO)/,
    /^ FAIL {2}\S/,
    /^ {2}● (?!Console)/,
    /^ {2}\d+\) \S/,
    /^_{3,} .+ _{3,}$/,
    /^(?:FAIL|ERROR): \w+ \(/,
    /^\s*--- FAIL: /,
    /^panic: /,
    /^---- .+ stdout ----$/,
    /^error: expect\(/,
  ),
  anyOf(
    /^Traceback \(most recent call last\)/,
    /^\s*(?:Uncaught )?[\w.]*(?:Error|Exception)(?: \[\w+\])?: /,
    /^thread '.+ panicked at /,
    /^\s+\d+:\d+\s+error\s/,
    /^\S+:\d+:\d+: /,
    /^(?:fatal|FATAL|ERROR)\b/,
  ),
];
const ANY_OPENER = anyOf(...OPENERS);

const CLOSER = anyOf(
  /^\s*(?:[✔✓√ℹ▶]|ok\s|# Subtest|--- PASS|=== RUN|1\.\.\d)/,
  /^(?:FAIL|PASS)(?:$|\s)/,
  /^(?:={5,}|⎯{5,}|failures:$|Ran \d+ test|Test Suites:|warning: |error: could not compile|\(pass\))/,
);

/** Frames inside runtimes and dependencies, rulers, and bookkeeping. */
const NOISE = anyOf(
  /^\s*(?:at |❯ )?\S*(?: \S+){0,3} ?\(?(?:node:|\S*node_modules[\\/])/,
  /^\s*(?:at )?(?:new Promise|Array\.\w+|async Promise\.all) \(/,
  /^\s*(?:duration_ms|type|failureType|generatedMessage|diff): /,
  /^[\s_=⎯.-]*$/,
  /^note: .*RUST_BACKTRACE|^\s+(?:at \/rustc\/|\d+: <?(?:core::|std::|__rust|fn\())/,
);

/** These runners print what went wrong before the line that names the test. */
const GO_DETAIL = /^\s+\S+_test\.go:\d+: /;
/** Where a long Python traceback says what went wrong. */
const CONCLUSION = /^(?:E {2,}|> {2,}|[\w.]*(?:Error|Exception)\b|\S+\.py:\d+: )/;

interface Block {
  rank: number;
  lines: string[];
}

/** Shortens a block to about `room` characters, keeping its heading and conclusions before its other lines. */
function fit(lines: string[], room: number): string {
  const essential = (line: string, index: number) => index === 0 || CONCLUSION.test(line);
  const kept = new Set<number>();
  let left = room;
  for (const wanted of [true, false]) {
    for (const [index, line] of lines.entries()) {
      if (essential(line, index) !== wanted) continue;
      if (line.length >= left) break;
      left -= line.length + 1;
      kept.add(index);
    }
  }
  return lines.filter((_, index) => kept.has(index)).join('\n');
}

function lastThatFit(lines: string[], room: number): string {
  const text = lines.join('\n');
  return text.length <= room ? text : text.slice(text.indexOf('\n', text.length - room - 1) + 1);
}

/** Picks, from the lines of a log, the part that explains a failure. */
export class ExcerptReader {
  #blocks: Block[][] = OPENERS.map(() => []);
  #open: Block | undefined;
  #tail: string[] = [];
  #goDetails: string[] = [];

  read(fullLine: string): void {
    if (fullLine === '') return;
    const line = clip(fullLine, MAX_LINE);
    this.#tail.push(line);
    if (this.#tail.length > 2 * TAIL_LINES) this.#tail.splice(0, TAIL_LINES);

    const rank = ANY_OPENER.test(line) ? OPENERS.findIndex((opener) => opener.test(line)) : -1;
    const isMereError = rank === OPENERS.length - 1;
    if (rank >= 0 && !(isMereError && this.#open)) this.#start(rank, line);
    else if (this.#open) this.#extend(this.#open, line);
    else if (line.startsWith('=== ')) this.#goDetails = [];
    else if (this.#goDetails.length < 10 && GO_DETAIL.test(line)) this.#goDetails.push(line);
  }

  finish(): string {
    const telling = this.#blocks.slice(0, -1).flat();
    // Errors that no runner called a failure are often logged on purpose, so the last of them count most.
    const blocks = telling.length > 0 ? telling : this.#blocks.flat().slice(-2);
    if (blocks.length === 0) return lastThatFit(this.#tail.slice(-TAIL_LINES), MAX_EXCERPT);

    const endingLines = this.#tail.slice(telling.length > 0 ? -SUMMARY_LINES : -TAIL_LINES);
    const ending = lastThatFit(endingLines, telling.length > 0 ? 2 * MAX_LINE : MAX_EXCERPT / 2);
    const parts: string[] = [];
    let room = MAX_EXCERPT - ending.length - 2;
    for (const [index, { lines }] of blocks.entries()) {
      if (room < MAX_LINE + 2) break;
      const part = fit(lines, Math.min(room, Math.max(MIN_SHARE, room / (blocks.length - index))) - 2);
      parts.push(part);
      room -= part.length + 2;
    }
    const shown = new Set(parts.flatMap((part) => part.split('\n')));
    const rest = ending.split('\n').filter((line) => !shown.has(line) && !NOISE.test(line));
    return [...parts, rest.join('\n')].join('\n\n').trimEnd();
  }

  #start(rank: number, line: string): void {
    const blocks = this.#blocks[rank] ?? [];
    // Mocha lists a failure by title alone, and explains it later under the same number.
    const mention = /^ {2}\d+\) /.exec(line)?.[0];
    const earlier = mention ? blocks.findIndex(({ lines }) => lines[0]?.startsWith(mention)) : -1;
    if (earlier >= 0) blocks.splice(earlier, 1);
    if (rank === OPENERS.length - 1 && blocks.length === MAX_BLOCKS) blocks.shift();
    const wanted = blocks.length < MAX_BLOCKS && !blocks.some(({ lines }) => lines[0] === line);
    const details = this.#goDetails.splice(0);
    this.#open = wanted ? { rank, lines: [line, ...details].map(detached) } : undefined;
    if (this.#open) blocks.push(this.#open);
  }

  #extend(block: Block, line: string): void {
    if (CLOSER.test(line)) this.#open = undefined;
    else if (block.lines.length < MAX_BLOCK_LINES) {
      if (!NOISE.test(line)) block.lines.push(detached(line));
    } else if (block.rank === OPENERS.length - 1 || block.lines.length >= 2 * MAX_BLOCK_LINES)
      this.#open = undefined;
    else if (CONCLUSION.test(line)) block.lines.push(detached(line));
  }
}
