import { clip } from '../../shared/text.ts';
import { detached } from './lines.ts';

type Outcome = 'passed' | 'failed' | 'skipped';

/** What a check's output says about its tests. Runners name only some tests unless they are verbose. */
export interface TestReport {
  passed: string[];
  failed: string[];
  skipped: string[];
  /** The sum of the runners' own summaries; absent if there was none. */
  counts?: Record<Outcome, number>;
  /** Whether `passed` names every test that passed. */
  complete: boolean;
  /** Go's packages, which are all that it names without `-v`. */
  packages: { tested: string[]; untested: string[] };
}

const MAX_NAMES = 20_000;
const MAX_NAME_LENGTH = 200;

const OUTCOMES: [Outcome, RegExp][] = [
  ['passed', /^(?:[✔✓√]|ok|x?pass(?:ed|ing)?|unexpected success(?:es)?)$/i],
  ['failed', /^(?:[✖✕✗×]|not ok|fail(?:ed|ing|ures)?|errors?|cancelled)$/i],
  ['skipped', /^(?:[﹣↓○✎□»-]|skip(?:ped)?|todo|pending|ignored|xfail(?:ed)?|expected fail(?:ures?)?)$/i],
];
const outcomeOf = (word: string): Outcome | undefined => OUTCOMES.find(([, words]) => words.test(word))?.[0];

/** Lines that name one test. `mark` gives the outcome, unless a `directive` overrides it. */
const TEST_LINES = [
  // TAP, which node:test writes to a pipe before Node 23
  /^(?<mark>ok|not ok) \d+ (?:- )?(?<name>.+?)(?: # (?<directive>SKIP|TODO)\b.*)?$/,
  // node:test, vitest, jest, mocha, bun
  /^(?<mark>[✔✓√✖✕✗×﹣↓○✎□»]) (?:skipped |todo )?(?<name>.+?)(?: \(?\[?[\d.]+ ?m?s[)\]]?)?(?: # (?:(?<directive>SKIP|TODO)\b)?.*)?$/,
  /^\((?<mark>pass|fail|skip|todo)\) (?<name>.+?)(?: \[[\d.]+m?s\])?$/,
  /^(?<mark>FAIL) {2}(?<name>.+?)(?: \[ .+ \])?$/,
  // pytest
  /^(?<name>\S+\.py::.+?) (?<mark>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b/,
  /^(?:\[gw\d+\] \[ *\d+%\] )?(?<mark>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS) (?<name>\S+\.py(?:::.+?)?)(?: - .*)?$/,
  // unittest
  /^(?<name>\w+ \([\w.]+\)) \.\.\. (?<mark>ok|FAIL|ERROR|skipped|expected failure)/,
  /^(?<mark>FAIL|ERROR): (?<name>\w+ \([\w.]+\))/,
  // go test
  /^--- (?<mark>PASS|FAIL|SKIP): (?<name>\S+) \(/,
  // cargo test; a doc test's line number changes with any edit above it
  /^test (?<name>.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (?<mark>ok|FAILED|ignored)\b/,
];

/** Lines that sum up a run, as words and numbers in either order. */
const SUMMARY_LINES = [
  /^[ℹ#] (?:pass|fail|cancelled|skipped|todo) \d+$/,
  /^Tests:? +\d+ [a-z]/,
  /^\d+ (?:passing \(.+\)|failing|pending|pass|fail|skip|todo)$/,
  /^(?:=+ )?\d+ [a-z]+(?:, \d+ [a-z ]+)* in [\d.]+s/,
  /^test result: /,
];

// One test of the first characters spares most lines of a loud log all the patterns above.
const MAY_MATTER =
  /^(?:[✔✓√✖✕✗×﹣↓○✎□»▶●ℹ#?]|\d+\)? |\((?:pa|fa|sk|to)|\[gw|- |--- |=+ [\dR]|ok\s|not ok|test |Tests|Ran |OK|X?FAIL|X?PASS|ERROR|SKIP|type: |\w+ \(|\S+\.py::)/;
const VITEST_FILE = / \(\d+ tests?(?: \| [^)]+)?\)$/;
const GO_PACKAGE = /^(?:ok|FAIL|\?) *\t(?<name>\S+)(?<rest>.*)$/;

/** Builds a `TestReport` from the lines of a log, whichever runners wrote them. */
export class TestReportReader {
  #names: Record<Outcome, string[]> = { passed: [], failed: [], skipped: [] };

  #counts: Record<Outcome, number> | undefined;
  #packages: TestReport['packages'] = { tested: [], untested: [] };
  #passesListed = 0;
  #openSuites: string[] = [];
  #unittestTotal: number | undefined;
  #lastTapLine: [Outcome, string] | undefined;
  /** Mocha's `1) title` and `- title` could be any list, so they count only once its summary follows. */
  #mochaLines: [Outcome, string][] = [];
  #inRecap = false;
  #goIsVerbose = false;

  /** Returns the outcome if the line names a test. */
  read(rawLine: string): Outcome | undefined {
    const line = rawLine.trimStart();
    if (!MAY_MATTER.test(line)) return undefined;
    if (this.#readSummary(line) || this.#readGoPackage(line) || this.#readStructure(line, rawLine))
      return undefined;
    for (const pattern of TEST_LINES) {
      const { mark = '', directive, name } = pattern.exec(line)?.groups ?? {};
      const outcome = name && outcomeOf(directive ?? mark);
      if (!outcome) continue;
      if (VITEST_FILE.test(name) || /^\d+ problems? \(/.test(name)) return undefined;
      // Go has no summary of its own, and without -v it names only failures.
      if (this.#goIsVerbose && line.startsWith('---')) this.#count(outcome, 1);
      if (outcome === 'passed') this.#passesListed++;
      if (this.#openSuites.at(-1) === name) this.#openSuites.pop();
      else this.#record(outcome, name);
      this.#lastTapLine = mark.endsWith('ok') ? [outcome, name] : undefined;
      return outcome;
    }
    return undefined;
  }

  finish(): TestReport {
    const listed = this.#passesListed;
    const failed = new Set(this.#names.failed);
    const titlesInFull = new Set([...failed].map((name) => / [>›] (?!.* [>›] )(.+)/.exec(name)?.[1]));
    return {
      ...this.#names,
      // Most runners name a failure as it happens, and again at the end with its suite.
      failed: [...failed].filter((name) => !titlesInFull.has(name)),
      ...(this.#counts && { counts: this.#counts }),
      complete: listed > 0 && listed <= MAX_NAMES && listed >= (this.#counts?.passed ?? 0),
      packages: this.#packages,
    };
  }

  #record(outcome: Outcome, name: string): void {
    if (this.#names[outcome].length >= MAX_NAMES) return;
    this.#names[outcome].push(detached(clip(name, MAX_NAME_LENGTH)));
  }

  #count(outcome: Outcome, amount: number): void {
    this.#counts ??= { passed: 0, failed: 0, skipped: 0 };
    this.#counts[outcome] += amount;
  }

  #readSummary(line: string): boolean {
    if (!SUMMARY_LINES.some((pattern) => pattern.test(line))) return this.#readUnittestSummary(line);
    const words = line.replace(/^[ℹ#] (\w+) (\d+)$/, '$2 $1');
    for (const [, amount, word = ''] of words.matchAll(/(\d+) (expected fail|[a-z]+)/g)) {
      const outcome = outcomeOf(word);
      if (outcome) this.#count(outcome, Number(amount));
    }
    if (line.includes(' passing (')) {
      for (const [outcome, name] of this.#mochaLines.splice(0)) this.#record(outcome, name);
      this.#inRecap = true;
    }
    return true;
  }

  #readUnittestSummary(line: string): boolean {
    const total = /^Ran (\d+) tests? in /.exec(line)?.[1];
    if (total !== undefined) this.#unittestTotal = Number(total);
    if (this.#unittestTotal === undefined || !/^(?:OK|FAILED)\b/.test(line)) return false;
    let passed = this.#unittestTotal;
    for (const [, word = '', amount] of line.matchAll(/([a-z][a-z ]*)=(\d+)/g)) {
      this.#count(outcomeOf(word) ?? 'failed', Number(amount));
      passed -= Number(amount);
    }
    this.#count('passed', Math.max(0, passed));
    this.#unittestTotal = undefined;
    return true;
  }

  #readGoPackage(line: string): boolean {
    const { name, rest = '' } = GO_PACKAGE.exec(line)?.groups ?? {};
    if (name === undefined) return false;
    const list = rest.includes('[no test') ? this.#packages.untested : this.#packages.tested;
    if (list.length < MAX_NAMES) list.push(detached(clip(name, MAX_NAME_LENGTH)));
    if (rest.endsWith(' failed]')) this.#record('failed', `${name}${rest}`);
    return true;
  }

  /** Headings, and the lines whose meaning depends on what surrounds them. */
  #readStructure(line: string, rawLine: string): boolean {
    if (line.startsWith('▶ ')) {
      this.#openSuites = [...this.#openSuites.slice(-20), line.slice(2)];
    } else if (line === "type: 'suite'") {
      const [outcome = 'passed', name] = this.#lastTapLine ?? [];
      if (this.#names[outcome].at(-1) === name) this.#names[outcome].pop();
    } else if (line.startsWith('=== RUN')) {
      this.#goIsVerbose = true;
    } else if (line.startsWith('● ')) {
      const name = line.slice(2);
      if (name !== 'Console') this.#record('failed', name);
    } else if (/^ {2,}(?:\d+\)|-) \S/.test(rawLine)) {
      if (!this.#inRecap && this.#mochaLines.length < MAX_NAMES) {
        const name = detached(clip(line.replace(/^\S+ /, ''), MAX_NAME_LENGTH));
        this.#mochaLines.push([line.startsWith('-') ? 'skipped' : 'failed', name]);
      }
    } else {
      if (/^[✔✓√]/.test(line)) this.#inRecap = false;
      return line === '✖ failing tests:';
    }
    return true;
  }
}
