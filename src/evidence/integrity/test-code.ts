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
import { isWord, languageOf, spell, spellCode, type Token } from './tokens.ts';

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
const IMPLICIT =
  /^(?:init|pytestmark|__test__|run|(?:setUp|tearDown|asyncSetUp|SetupTest|SetupSuite)\w*|(?:setup|teardown)(?:_\w+)?|assert[A-Z]\w*|fail)$/;
const HARMLESS_STATEMENT = /^(?:if __name__ == |sys \. path \. |pass$|""$|export \{)/;

interface TestFile {
  edit: Edit;
  before: Unit[];
  after: Unit[];
  lost: Unit[];
  gained: Unit[];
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

function flagRewrite(file: TestFile, old: Unit, current: Unit): Flag | undefined {
  const sameContext = spell(old.context) === spell(current.context);
  if (sameContext && onlyGrew(old.tokens, current.tokens)) return undefined;
  const [before, after] = sameContext ? [old.tokens, current.tokens] : [old.context, current.context];
  const lines = excerptOf(linesOf(before, file.oldLines), linesOf(after, file.newLines));
  const title = sameContext && old.kind !== 'suite' && old.name ? `in ${clip(old.name, 80)}:\n` : '';
  return flagOf(file, disablers(after) > disablers(before) ? 'test_disabled' : 'test_altered', title + lines);
}

/** Flags the units that are gone or rewritten, and takes their rewritten forms out of `gained`. */
function flagLosses(file: TestFile): Flag[] {
  const candidates = Map.groupBy(file.gained.toReversed(), identityOf);
  const rewritten = new Set<Unit>();
  const stillUsed = freeNames(file.after);
  const usedHere = freeNames(file.before.filter(({ kind }) => kind === 'test'));
  const flags = file.lost.flatMap((old) => {
    const current = candidates.get(identityOf(old))?.pop();
    if (current) {
      rewritten.add(current);
      return flagRewrite(file, old, current) ?? [];
    }
    // A suite is judged by its tests, and so is a helper that only they used.
    const unneeded =
      old.kind === 'declaration' && usedHere.size > 0 && !stillUsed.has(old.name) && !actsUnasked(old);
    if (old.kind === 'suite' || unneeded) return [];
    return flagOf(
      file,
      old.kind === 'test' ? 'test_removed' : 'test_altered',
      excerptOf(linesOf(old.tokens, file.oldLines), []),
    );
  });
  file.gained = file.gained.filter((unit) => !rewritten.has(unit));
  return flags;
}

const actsUnasked = ({ name, tokens }: Unit) =>
  IMPLICIT.test(name) || /\bautouse = True\b/.test(spellCode(tokens)) || HOOKS.test(spellCode(tokens));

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
  const oldScopes = scopesAround(file.before);
  const oldIdentities = new Set(file.before.map(identityOf));
  const oldNames = freeNames(file.before);

  function judge(unit: Unit): FlagKind | undefined {
    const code = spellCode(unit.tokens);
    if (FOCUSES.test(code) || (EXITS.test(code) && !code.startsWith('if '))) return 'test_disabled';
    if (HOOKS.test(code) || (language === 'go' && unit.name === 'init')) return 'test_config_changed';
    if (isConftest && actsUnasked(unit)) return 'test_config_changed';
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
          (actsUnasked(unit) || declaredNames(unit).some((name) => oldNames.has(name)));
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
  if (file.before.length === 0) return [];
  const { oldPath, change } = file.edit;
  const old = Map.groupBy(
    file.before.flatMap((unit) => unit.bindings.map((binding) => ({ binding, unit }))),
    ({ binding }) => binding.name,
  );
  const oldNames = freeNames(file.before.filter(({ kind }) => kind !== 'import'));
  const oldScopes = scopesAround(file.before);
  const redirects = (binding: Binding) => {
    const earlier = old.get(binding.name) ?? [];
    if (earlier.some((each) => moves.sameImport(each.binding, oldPath, binding, change.path))) return false;
    if (binding.name === '') return languageOf(change.path) === 'js';
    if (binding.name === '*') return languageOf(change.path) === 'python';
    // A name that a glob used to bring may now be spelled out.
    const wasGlobbed = old.get('*')?.some((glob) => glob.binding.module === binding.module);
    return oldNames.has(binding.name) && !movedAway.has(binding.name) && !wasGlobbed;
  };
  return file.after.flatMap((unit) => {
    const binding = oldScopes.has(unit.scope) ? unit.bindings.find(redirects) : undefined;
    if (!binding) return [];
    const earlier = old.get(binding.name)?.[0]?.unit.tokens ?? [];
    return flagOf(
      file,
      'test_altered',
      excerptOf(linesOf(earlier, file.oldLines), linesOf(unit.tokens, file.newLines)),
    );
  });
}

/** Compares the JavaScript, Python, Go and Rust tests of all the files at once, so that a test may move between them. */
export function flagTestCode(edits: Edit[], moves: Moves): Flag[] {
  const files = edits.map(openFile);
  const arrivals = Map.groupBy(
    files
      .flatMap((file) => file.gained.map((unit) => ({ unit, rank: findability(file.edit.change.path) })))
      .sort((a, b) => a.rank - b.rank),
    ({ unit }) => unit.key.replace(/^\n(?:export|pub) /, '\n'),
  );
  const moved = new Set<Unit>();
  for (const { edit, lost } of files) {
    const rank = findability(edit.oldPath);
    for (const unit of lost) {
      const places = arrivals.get(unit.key.replace(/^\n(?:export|pub) /, '\n'));
      const best = places?.at(-1);
      if (!best || (unit.kind === 'test' && best.rank < rank)) continue;
      places?.pop();
      moved.add(unit).add(best.unit);
    }
  }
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
