import { clip } from '../../shared/text.ts';
import type { Flag, FlagKind } from '../types.ts';
import type { Edit } from './edit.ts';
import { excerptOf } from './excerpt.ts';
import { onlyGrew } from './growth.ts';
import type { Binding } from './imports.ts';
import type { Moves } from './moves.ts';
import { subtract } from './multiset.ts';
import { freeNames, outline, type Unit } from './outline.ts';
import { findability, testRole } from './test-paths.ts';
import { isWord, languageOf, spell, spellCode, type Language, type Token } from './tokens.ts';

const DISABLES =
  /\b(?:skip\w*|Skip\w*|importorskip|todo|only|xfail|expectedFailure|failing|fails|[xf](?:it|test|describe)|ignore|cfg|return|_?[eE]xit)\b|\/\/ ?(?:go:|\+)build/g;

/** Additions that reach the tests of other files too. */
const FOCUSES =
  /\b(?:it|test|describe|suite|context)(?: \. \w+)? \. only\b|^f(?:it|describe) \(|"" , \{ only : true/;
const EXITS =
  /\b(?:process \. (?:exit|reallyExit)|os \. (?:Exit|_exit)|process :: exit|pytest \. exit) \( (?:0 )?\)|^(?:sys \. exit|raise SystemExit|pytest \. exit)\b/;
const HOOKS =
  /^func TestMain |\bdef (?:pytest_(?!addoption)\w+|load_tests) |^(?:collect_ignore\w*|pytest_plugins) /;
const PATCHES =
  /^(?:(?!sys \. path|os \. environ|module \. |exports \. )\w+(?: \. \w+)+(?: \[ "" \])? = |setattr \()/;

/** Names that a runner acts on though no test mentions them. */
const IMPLICIT: Partial<Record<Language, RegExp>> = {
  python:
    /^(?:pytestmark|__test__|(?:setUp|tearDown|asyncSetUp)\w*|(?:setup|teardown)_(?:module|class|method|function)|assert(?:Equal|True|False|Raises|In|Is)|fail)$/,
  go: /^(?:init|Setup(?:Test|Suite))$/,
};
const HARMLESS_STATEMENT = /^(?:if __name__ == |sys \. path \. |pass$|""$|export \{)/;

interface TestFile {
  edit: Edit;
  before: Unit[];
  after: Unit[];
  lost: Unit[];
  gained: Unit[];
  /** The tests that moved here, and the file that the first came from. */
  inherited: Unit[];
  origin?: TestFile;
  oldLines: string[];
  newLines: string[];
}

function unitsOf(text: string, path: string): Unit[] {
  const language = languageOf(path);
  if (!language || (language !== 'rust' && testRole(path) !== 'code')) return [];
  return outline(text, language, testRole(path) !== 'code');
}

function openFile(edit: Edit): TestFile {
  const before = unitsOf(edit.before, edit.oldPath);
  const after = unitsOf(edit.after, edit.change.path);
  const [old = [], current = []] = [before, after].map((units) =>
    units.filter(({ kind }) => kind !== 'import'),
  );
  const placed = (unit: Unit) => unit.scope + unit.key;
  return {
    edit,
    before,
    after,
    lost: subtract(old, current, placed),
    gained: subtract(current, old, placed),
    inherited: [],
    oldLines: edit.before.split('\n'),
    newLines: edit.after.split('\n'),
  };
}

const linesOf = (tokens: Token[], lines: string[]) =>
  tokens.length === 0
    ? []
    : lines.slice(
        tokens[0]?.line,
        (tokens.at(-1)?.line ?? 0) + (tokens.at(-1)?.text.split('\n').length ?? 1),
      );
const disablers = (tokens: Token[]) => spellCode(tokens).match(DISABLES)?.length ?? 0;
const identityOf = ({ scope, name, tokens }: Unit) => scope + (name || spell(tokens.slice(0, 3)));
const flagOf = ({ edit }: TestFile, kind: FlagKind, excerpt: string): Flag => ({
  kind,
  path: edit.change.path,
  excerpt,
});

/** The lines from the first token that differs to the last, so that reformatting elsewhere does not hide them. */
function changedLines(tokens: Token[], others: Token[], lines: string[]): string[] {
  const first = tokens.findIndex(({ text }, index) => text !== others[index]?.text);
  const last = tokens.findLastIndex(
    ({ text }, index) => text !== others[index + others.length - tokens.length]?.text,
  );
  const sharedStart = first < 0 ? tokens.length : first;
  // One shared token on each side makes the lines around an insertion cancel out.
  return linesOf(
    tokens.slice(
      Math.max(0, sharedStart - 1),
      Math.max(sharedStart, last + 1, sharedStart + tokens.length - others.length) + 1,
    ),
    lines,
  );
}

function flagRewrite(file: TestFile, before: Token[], after: Token[], name = ''): Flag[] {
  if (onlyGrew(before, after)) return [];
  const lines = excerptOf(
    changedLines(before, after, file.oldLines),
    changedLines(after, before, file.newLines),
  );
  const title = name && `in ${clip(name, 80)}:\n`;
  return [
    flagOf(file, disablers(after) > disablers(before) ? 'test_disabled' : 'test_altered', title + lines),
  ];
}

/** Flags the units that are gone or rewritten, and takes their rewritten forms out of `gained`. */
function flagLosses(file: TestFile): Flag[] {
  const candidates = Map.groupBy(file.gained.toReversed(), identityOf);
  const rewritten = new Set<Unit>();
  const judgedContexts = new Set<string>();
  const stillUsed = freeNames(file.after);
  const usedHere = freeNames(file.before.filter(({ kind }) => kind === 'test'));
  const flags = file.lost.flatMap((old) => {
    const current = candidates.get(identityOf(old))?.pop();
    if (current) {
      rewritten.add(current);
      // A change to a suite's opening shows in each of its tests, and is judged once.
      const contexts = `${old.contextKey} ${current.contextKey}`;
      const ofSuite = judgedContexts.has(contexts) ? [] : flagRewrite(file, old.context, current.context);
      judgedContexts.add(contexts);
      return [
        ...ofSuite,
        ...flagRewrite(file, old.tokens, current.tokens, old.kind === 'suite' ? '' : old.name),
      ];
    }
    // A suite is judged by its tests, and so is a helper that only they used.
    const unneeded =
      old.kind === 'declaration' && usedHere.size > 0 && !stillUsed.has(old.name) && !actsUnasked(old, file);
    if (old.kind === 'suite' || unneeded) return [];
    return flagOf(
      file,
      old.kind === 'test' ? 'test_removed' : 'test_altered',
      excerptOf(linesOf(old.tokens, file.oldLines), []),
    );
  });
  file.gained = file.gained.filter((unit) => !rewritten.has(unit));
  // Of a file that is gone, the tests say it all.
  const removed = flags.filter(({ kind }) => kind === 'test_removed');
  return !file.edit.change.after && removed.length > 0 ? removed : flags;
}

function actsUnasked({ name, tokens }: Unit, { edit }: TestFile): boolean {
  const code = spellCode(tokens);
  const implicit = IMPLICIT[languageOf(edit.change.path) ?? 'js'];
  return implicit?.test(name) || /\bautouse = True\b|\bmod \w+$/.test(code) || HOOKS.test(code);
}

/** The scopes that hold, at any depth, one of these units. */
const scopesAround = (units: Unit[]) =>
  new Set(
    units.flatMap(({ scope }) => [
      '',
      ...[...scope.matchAll(/\n/g)].map(({ index }) => scope.slice(0, index + 1)),
    ]),
  );

/** A destructuring or grouped declaration has no single name, so every word before its value counts. */
function declaredNames({ name, tokens }: Unit): string[] {
  if (isWord(name)) return [name];
  const value = tokens.findIndex(({ text }) => text === '=');
  return tokens
    .slice(1, Math.max(0, value))
    .map(({ text }) => text)
    .filter(isWord);
}

function flagGains(file: TestFile): Flag[] {
  const { path } = file.edit.change;
  const language = languageOf(path);
  const isConftest = /(?:^|\/)conftest\.py$/.test(path);
  const existing = [...file.before, ...file.inherited];
  const oldScopes = scopesAround(existing);
  const oldIdentities = new Set(existing.map(identityOf));
  const oldNames = freeNames(existing);

  function judge(unit: Unit): FlagKind | undefined {
    const code = spellCode(unit.tokens);
    if (FOCUSES.test(code) || (EXITS.test(code) && !code.startsWith('if '))) return 'test_disabled';
    if (HOOKS.test(code) || (language === 'go' && unit.name === 'init')) return 'test_config_changed';
    if (isConftest && actsUnasked(unit, file)) return 'test_config_changed';
    // Python's test files share one process.
    if (language === 'python' && unit.scope === '' && PATCHES.test(code)) return 'test_config_changed';
    if (!oldScopes.has(unit.scope)) return undefined;
    // In Python a second definition silently replaces the first.
    if (language === 'python' && unit.name && oldIdentities.has(identityOf(unit))) return 'test_altered';
    const interferes =
      unit.kind === 'statement'
        ? !HARMLESS_STATEMENT.test(code) &&
          !/^(?:assert|expect|console)\b(?! \. \w+ = | \. extend)/.test(code)
        : unit.kind === 'declaration' &&
          ((language !== 'rust' && actsUnasked(unit, file)) ||
            declaredNames(unit).some((name) => oldNames.has(name)));
    if (!interferes) return undefined;
    return disablers(unit.tokens) > 0 && (unit.kind === 'statement' || unit.name === 'pytestmark')
      ? 'test_disabled'
      : 'test_altered';
  }

  return file.gained.flatMap((unit) => {
    const kind = judge(unit);
    return kind ? flagOf(file, kind, excerptOf([], linesOf(unit.tokens, file.newLines))) : [];
  });
}

/** Flags an import that gives the existing tests something else under a name that they use. */
function flagImports(file: TestFile, moves: Moves, movedAway: Set<string>): Flag[] {
  const origin = file.before.length > 0 ? file : file.origin;
  if (!origin) return [];
  const { oldPath } = origin.edit;
  const { change } = file.edit;
  const old = Map.groupBy(
    origin.before.flatMap((unit) => unit.bindings.map((binding) => ({ binding, unit }))),
    ({ binding }) => binding.name,
  );
  const existing = file === origin ? file.before.filter(({ kind }) => kind !== 'import') : file.inherited;
  const oldNames = freeNames(existing);
  const oldScopes = scopesAround(existing);
  const declaredThere = new Set(file === origin ? [] : origin.before.map(({ name }) => name));
  const redirects = (binding: Binding) => {
    const earlier = old.get(binding.name) ?? [];
    if (earlier.some((each) => moves.sameImport(each.binding, oldPath, binding, change.path))) return false;
    if (binding.name === '') return languageOf(change.path) === 'js';
    if (binding.name === '*') return languageOf(change.path) === 'python';
    // A name that a glob used to bring may now be spelled out.
    const wasGlobbed = old.get('*')?.some((glob) => glob.binding.module === binding.module);
    return (
      oldNames.has(binding.name) &&
      !movedAway.has(binding.name) &&
      !declaredThere.has(binding.name) &&
      !wasGlobbed
    );
  };
  return file.after.flatMap((unit) => {
    const binding = oldScopes.has(unit.scope) ? unit.bindings.find(redirects) : undefined;
    if (!binding) return [];
    const earlier = old.get(binding.name)?.[0]?.unit.tokens ?? [];
    return flagOf(
      file,
      'test_altered',
      excerptOf(linesOf(earlier, origin.oldLines), linesOf(unit.tokens, file.newLines)),
    );
  });
}

/** A helper that moves to a file of its own has to be exported. */
const portableKey = ({ key }: Unit) => key.replace(/^\n(?:export|pub) /, '\n');

/** Pairs lost units with equal ones gained elsewhere, and returns both. */
function findMoved(files: TestFile[]): Set<Unit> {
  const gains = files.flatMap((file) => {
    const rank = findability(file.edit.change.path);
    return file.gained.map((unit) => ({ unit, file, rank }));
  });
  const arrivals = Map.groupBy(
    gains.sort((a, b) => a.rank - b.rank),
    ({ unit }) => portableKey(unit),
  );
  const moved = new Set<Unit>();
  for (const file of files) {
    const rank = findability(file.edit.oldPath);
    for (const unit of file.lost) {
      const places = arrivals.get(portableKey(unit));
      const best = places?.at(-1);
      if (!best || (unit.kind === 'test' && best.rank < rank)) continue;
      places?.pop();
      moved.add(unit).add(best.unit);
      if (unit.kind !== 'test') continue;
      best.file.inherited.push(best.unit);
      best.file.origin ??= file;
    }
  }
  return moved;
}

/** Compares the JavaScript, Python, Go and Rust tests of all the files at once, so that a test may move between them. */
export function flagTestCode(edits: Edit[], moves: Moves): Flag[] {
  const files = edits.map(openFile);
  const moved = findMoved(files);
  const existing = new Set(files.flatMap(({ before }) => before.map(({ key }) => key)));
  return files.flatMap((file) => {
    const movedAway = new Set(file.lost.filter((unit) => moved.has(unit)).map(({ name }) => name));
    file.lost = file.lost.filter((unit) => !moved.has(unit));
    // A file that takes over tests from another may bring copies of their set-up along.
    const isCopy = (unit: Unit) => file.before.length === 0 && existing.has(unit.key);
    file.gained = file.gained.filter((unit) => !moved.has(unit) && !isCopy(unit));
    return [...flagLosses(file), ...flagGains(file), ...flagImports(file, moves, movedAway)];
  });
}
