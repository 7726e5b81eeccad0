import { hash } from 'node:crypto';
import { importsOf, type Binding } from './imports.ts';
import { isString, isWord, spell, spellCode, split, tokenize, type Language, type Token } from './tokens.ts';

/** One statement of a test file, or of a suite in it. */
export interface Unit {
  kind: 'test' | 'suite' | 'declaration' | 'import' | 'statement';
  /** A test's title, or the name that is declared; empty for the other kinds. */
  name: string;
  /** The names of the suites around it. */
  scope: string;
  /** The openings of those suites that could affect how it runs. */
  context: Token[];
  contextKey: string;
  /** For a suite, only its opening. */
  tokens: Token[];
  /** Equal for units that do the same, wherever they stand. */
  key: string;
  bindings: Binding[];
}

const MAX_NESTING = 20;

interface Grammar {
  /** Each is matched against a statement's outermost tokens; group 1, if any, is the name. */
  suite?: RegExp;
  /** A suite's opening that only groups tests. */
  plainSuite?: RegExp;
  test: RegExp;
  declaration: RegExp;
}

const GRAMMARS: Record<Language, Grammar> = {
  js: {
    suite: /^(?:await )?(?:test \. )?[xf]?(?:describe|suite|context) [.(]/,
    plainSuite: /^(?:test \. )?(?:describe|suite|context) \( "" , (?:async )?(?:\( \) =>|function \( \)) \{$/,
    test: /^(?:await |void )?(?:Deno \. )?[xf]?(?:it|test|specify) (?:\(|\. (?!before|after|use|extend|setTimeout))/,
    declaration:
      /^(?:export )?(?:default )?(?:declare )?(?:async )?(?:const|let|var|function(?: \*)?|class|type|interface|enum) (\S+)/,
  },
  python: {
    suite: /(?:^|^@.*? )class (\S+)/,
    test: /(?:^|^@.*? )(?:async )?def (test\S*)/,
    declaration: /(?:^|^@.*? )(?:async )?def (\S+)|^(\S+) (?::[^={]+)?= /,
  },
  go: {
    test: /^func (?:\( )?((?:Test(?!Main )|Example|Fuzz|Benchmark)\S*)/,
    declaration: /^(?:func (?:\( )?|type |var |const )(\S+)/,
  },
  rust: {
    suite: /^(?:# \[ )*(?:pub (?:\( )?)?mod (\S+) \{/,
    plainSuite: /^(?:# \[ cfg \( test \) \] )?(?:pub )?mod \S+ \{$/,
    test: /^(?:# \[ )+(?:pub )?(?:async )?fn (\S+)/,
    declaration:
      /^(?:# \[ )*(?:pub (?:\( )?)?(?:async |unsafe )?(?:fn|struct|enum|const|static|type|trait|mod|impl|macro_rules !) (\S+)/,
  },
};

const RUST_TEST = /# \[ (?:\w+ :: )*(?:\w*test|test_case)\b/;
const RUST_TEST_ONLY =
  /^(?:# \[ [^\]]*\] )*?# (?:! )?\[ (?:cfg \( (?:(?:all|any) \( [^\]]*)?test\b|(?:\w+ :: )*\w*test\b)/;

/** The statement with whatever is inside brackets left out. */
const skeletonOf = (tokens: Token[]) =>
  spellCode(split(tokens, 0, tokens.length, () => true).flatMap(([start]) => tokens[start] ?? []));

/** Where the block opens that ends the statement, but for closing parentheses. */
function bodyStart(tokens: Token[]): number {
  const end = tokens.findLastIndex(({ text }) => text !== ')');
  return tokens.findIndex(({ text, reach }, index) => text === '{' && index + reach === end);
}

function classify(tokens: Token[], language: Language): Pick<Unit, 'kind' | 'name'> {
  const skeleton = skeletonOf(tokens);
  for (const kind of ['suite', 'test', 'declaration'] as const) {
    const match = GRAMMARS[language][kind]?.exec(skeleton);
    if (!match || (kind === 'suite' && bodyStart(tokens) < 0)) continue;
    if (kind === 'test' && language === 'rust' && !RUST_TEST.test(spellCode(tokens))) continue;
    return { kind, name: match[1] ?? match[2] ?? titleOf(tokens) };
  }
  // Tests that a loop or a macro makes.
  const makesTests = /^(?:for |\w+ ! |(?:\S+ ){1,5}\. forEach \()/.test(skeleton);
  if (makesTests && /(?<!\. )\b(?:it|test|describe) [(\]]/.test(spellCode(tokens)))
    return { kind: 'test', name: titleOf(tokens) };
  return { kind: 'statement', name: '' };
}

function titleOf(tokens: Token[]): string {
  const firstArguments = split(tokens, 0, tokens.length, () => true).map(([start]) => tokens[start + 1]);
  return (
    (firstArguments.findLast((each) => isString(each?.text)) ?? tokens.find(({ text }) => isString(text)))
      ?.text ?? ''
  );
}

/** The units of a source file. With `inlineOnly`, just those of a Rust file that are compiled for tests alone. */
export function outline(source: string, language: Language, inlineOnly: boolean): Unit[] {
  const units: Unit[] = [];
  function visit(block: Token[], scopes: string[], context: Token[], inTests: boolean): void {
    const contextKey = context.length > 0 ? hash('sha1', spell(context)) : '';
    for (const [from, to] of split(block, 0, block.length, ({ starts }) => starts)) {
      const statement = block.slice(from, to);
      const bindings = importsOf(statement, language);
      const { kind, name } = bindings
        ? ({ kind: 'import', name: '' } as const)
        : classify(statement, language);
      const opens = kind === 'suite' && scopes.length < MAX_NESTING ? bodyStart(statement) + 1 : 0;
      const tokens = opens ? statement.slice(0, opens) : statement;
      const forTests = inTests || RUST_TEST_ONLY.test(spellCode(tokens));
      const isPlain = opens > 0 && GRAMMARS[language].plainSuite?.test(spellCode(tokens));
      if (forTests && !isPlain && !(language === 'go' && tokens[0]?.text === 'package')) {
        const key = `${contextKey}\n${spell(tokens)}`;
        units.push({
          kind,
          name,
          scope: scopes.map((each) => `${each}\n`).join(''),
          context,
          contextKey,
          tokens,
          key,
          bindings: bindings ?? [],
        });
      }
      if (!opens) continue;
      const body = statement.slice(opens, opens - 1 + (statement[opens - 1]?.reach ?? 0));
      visit(body, [...scopes, name], isPlain ? context : [...context, ...tokens], forTests);
    }
  }
  visit(tokenize(source, language), [], [], !inlineOnly);
  return units;
}

/** The names that these units take from their surroundings, as opposed to members and their own variables. */
export function freeNames(units: Unit[]): Set<string> {
  const names = new Set<string>();
  for (const { tokens } of units) {
    const used = new Set<string>();
    const own = new Set<string>();
    for (const [index, { text }] of tokens.entries()) {
      if (!isWord(text) || tokens[index - 1]?.text === '.') continue;
      (/^(?::?=|=>|in|of)$/.test(tokens[index + 1]?.text ?? '') ? own : used).add(text);
    }
    for (const name of used.difference(own)) names.add(name);
  }
  return names;
}
