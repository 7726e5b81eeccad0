export type Language = 'js' | 'python' | 'go' | 'rust';

/**
 * Source text reduced to what a formatter cannot change: no comments, semicolons, trailing commas or needless
 * parentheses, and one style of quotes. Python's indentation becomes braces.
 */
export interface Token {
  text: string;
  /** Zero-based. */
  line: number;
  /** It is the first of a statement. */
  starts: boolean;
  /** For an opening bracket, how many tokens further on it closes; otherwise 0. */
  reach: number;
}

export function languageOf(path: string): Language | undefined {
  if (/\.[cm]?[jt]sx?$/i.test(path)) return 'js';
  if (/\.py$/i.test(path)) return 'python';
  if (path.endsWith('.go')) return 'go';
  return path.endsWith('.rs') ? 'rust' : undefined;
}

// Every closing delimiter is optional, so that an unclosed one costs one pass and not one for each opening.
const SLASH_COMMENT = /\/\/.*|\/\*[^]*?(?:\*\/|$)/;
const DOUBLE_QUOTED = /"[^"\\\n]*(?:\\[^][^"\\\n]*)*"?/.source;
const SINGLE_QUOTED = DOUBLE_QUOTED.replaceAll('"', "'");
const JS_TEMPLATE = /`[^`\\]*(?:\\[^][^`\\]*)*`?/.source;
const JS_REGEX =
  /\/(?<=(?:[(,=:[!&|?{;]|=>|return)\s{0,40}\/)(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\\n[]){1,500}\//
    .source;
const WORD_OR_SIGN = /[\p{L}\p{N}_$]+|=>|:=|::|[=!<>]==?|\S/u.source;

const lexer = (comment: RegExp, ...strings: string[]) =>
  new RegExp(`(${comment.source})|(${strings.join('|')})|${WORD_OR_SIGN}`, 'gu');

const LEXERS: Record<Language, RegExp> = {
  // An apostrophe straight after a letter is text in JSX.
  js: lexer(SLASH_COMMENT, DOUBLE_QUOTED, `(?<!\\w)${SINGLE_QUOTED}`, JS_TEMPLATE, JS_REGEX),
  python: lexer(/#.*|\\\n/, '"""[^]*?(?:"""|$)', "'''[^]*?(?:'''|$)", DOUBLE_QUOTED, SINGLE_QUOTED),
  go: lexer(SLASH_COMMENT, DOUBLE_QUOTED, SINGLE_QUOTED, '`[^`]*`?'),
  rust: lexer(
    SLASH_COMMENT,
    'b?r(?<hashes>#{0,9})"[^]*?(?:"\\k<hashes>|$)',
    DOUBLE_QUOTED.replaceAll('\\n', ''),
    /'(?:\\.[^'\n]{0,8}|[^'\\])'/.source,
  ),
};

/** Comments that a compiler or runner obeys. */
const DIRECTIVE =
  /^\/[/*][\s*]*(?:go:build |\+build |@ts-(?:nocheck|ignore|expect-error)|@(?:jest|vitest)-environment )/;
const GO_EXAMPLE_OUTPUT = /^\/\/\s*(?:unordered )?output:/i;
const CONTINUES = new Set(
  'else elif except catch finally as in of instanceof satisfies extends where'.split(' '),
);

export const isWord = (text = ''): boolean => /^[\p{L}_$]/u.test(text);
export const isString = (text = ''): boolean => /^["`]/.test(text);
const isOpener = (text = '') => text === '(' || text === '[' || text === '{';
const isCloser = (text = '') => text === ')' || text === ']' || text === '}';

function plainString(text: string): string {
  const quote = /^(?:"""|'''|["'])/.exec(text)?.[0];
  return quote ? `"${text.slice(quote.length, -quote.length).replaceAll(/\\(["'])/g, '$1')}"` : text;
}

const plainWord = (text: string) => (/^\d/.test(text) ? text.toLowerCase() : text.trimEnd());

interface Lexeme {
  text: string;
  line: number;
  /** Its column, if nothing but white space comes before it on its line. */
  indent: number | undefined;
}

function* scan(source: string, language: Language): Generator<Lexeme> {
  let line = 0;
  let lineStart = 0;
  let lineEnd = source.indexOf('\n');
  let previousEnd = 0;
  let inExampleOutput = false;
  for (const { 0: text, 1: comment, 2: string, index } of source.matchAll(LEXERS[language])) {
    for (; lineEnd !== -1 && lineEnd < index; lineEnd = source.indexOf('\n', lineStart)) {
      line++;
      lineStart = lineEnd + 1;
    }
    inExampleOutput = language === 'go' && !!comment && (inExampleOutput || GO_EXAMPLE_OUTPUT.test(comment));
    if (comment && !inExampleOutput && !DIRECTIVE.test(comment)) {
      if (comment === '\\\n') previousEnd = index + text.length + 1;
      continue;
    }
    const indent = previousEnd <= lineStart ? index - lineStart : undefined;
    yield { text: string ? plainString(string) : plainWord(text), line, indent };
    previousEnd = index + text.length;
  }
}

const token = (text: string, line: number, starts = false): Token => ({ text, line, starts, reach: 0 });

const COMPOUND_STATEMENT = /^(?:class|def|async|if|elif|else|for|while|with|try|except|finally)$/;
const MAX_JOINED_STRING = 2000;

function pythonTokens(lexemes: Iterable<Lexeme>): Token[] {
  const tokens: Token[] = [];
  const indents = [0];
  let depth = 0;
  let keyword = '';
  const indentTo = (indent: number) => {
    for (; indent < (indents.at(-1) ?? 0); indents.pop()) tokens.push(token('}', tokens.at(-1)?.line ?? 0));
    if (indent === indents.at(-1)) return;
    indents.push(indent);
    tokens.push(token('{', tokens.at(-1)?.line ?? 0));
  };
  for (const lexeme of lexemes) {
    const { text, line } = lexeme;
    const previous = tokens.at(-1);
    // A body on its header's line counts as indented.
    const opensBody = previous?.text === ':' && COMPOUND_STATEMENT.test(keyword);
    const indent = lexeme.indent ?? (opensBody ? (indents.at(-1) ?? 0) + 1 : undefined);
    let starts = false;
    if (indent !== undefined && depth === 0) {
      indentTo(indent);
      starts = keyword !== '@' && !CONTINUES.has(text);
      keyword = text;
    } else if (
      isString(text) &&
      previous &&
      isString(previous.text) &&
      previous.text.length < MAX_JOINED_STRING
    ) {
      previous.text = previous.text.slice(0, -1) + text.slice(1);
      continue;
    }
    if (isOpener(text)) depth++;
    else if (isCloser(text)) depth = Math.max(0, depth - 1);
    tokens.push(token(text, line, starts));
  }
  indentTo(0);
  // A docstring is a comment, unless it holds a doctest.
  const isDocstring = ({ text, starts }: Token, next: Token | undefined) =>
    starts && isString(text) && !text.includes('>>>') && (!next || next.starts || next.text === '}');
  return tokens.filter((each, index) => !isDocstring(each, tokens[index + 1]));
}

function bracedTokens(lexemes: Iterable<Lexeme>, language: Language): Token[] {
  const tokens: Token[] = [];
  const open: string[] = [];
  let previous = ';';
  let awaitsBody = false;
  for (const { text, line, indent } of lexemes) {
    const inBlock = (open.at(-1) ?? '{') === '{';
    const canStart = (isWord(text) && !CONTINUES.has(text)) || /^(?:#|\/[/*])/.test(text);
    const lineEnded =
      language === 'rust'
        ? previous === '}'
        : indent !== undefined && /^[\p{L}\p{N}_$"`)\]}>]|^\/./u.test(previous);
    const starts =
      inBlock &&
      !isCloser(text) &&
      ((previous === ';' && (language !== 'go' || tokens.length === 0)) ||
        previous === '{' ||
        (canStart && lineEnded && !awaitsBody));
    // The statement after `if (…)` or `else` belongs to it, on whichever line it stands.
    awaitsBody = text === 'else' || (isCloser(text) && open.pop() === 'condition');
    if (isOpener(text)) open.push(text === '(' && /^(?:if|for|while)$/.test(previous) ? 'condition' : text);
    if (text !== ';') tokens.push(token(text, line, starts));
    previous = text;
  }
  return tokens;
}

function matchBrackets(tokens: Token[]): Token[] {
  const open: [number, Token][] = [];
  for (const [index, each] of tokens.entries()) {
    if (isOpener(each.text)) {
      each.reach = tokens.length - 1 - index;
      open.push([index, each]);
    } else if (isCloser(each.text)) {
      const [at, opener] = open.pop() ?? [];
      if (opener && at !== undefined) opener.reach = index - at;
    }
  }
  return tokens;
}

/** Cuts `tokens[from..to)` before each token outside brackets that `cuts` accepts. */
export function split(
  tokens: Token[],
  from: number,
  to: number,
  cuts: (token: Token) => boolean,
): [number, number][] {
  const starts: number[] = [];
  for (let index = from; index < to; index += (tokens[index]?.reach ?? 0) + 1) {
    const each = tokens[index];
    if (index === from || (each && cuts(each))) starts.push(index);
  }
  return starts.map((start, position) => [start, starts[position + 1] ?? to]);
}

const BEFORE_WHOLE_EXPRESSION = new Set(['=', '=>', ',', 'assert', 'return', 'if', '==', 'in', '?', ':']);

function withoutLayout(tokens: Token[]): Token[] {
  const dropped = new Set<number>();
  for (const [index, { text, reach }] of tokens.entries()) {
    const following = tokens[index + 1]?.text;
    if (text === ',' && (isCloser(following) || following === '>')) dropped.add(index);
    // A union type that is broken over lines gains a leading bar.
    if (text === '|' && /^[=:<]$/.test(tokens[index - 1]?.text ?? '')) dropped.add(index);
    if (text !== '(' || reach < 2) continue;
    const next = tokens[index + reach + 1];
    const isLoneParameter = reach === 2 && next?.text === '=>';
    const wrapsWholeExpression =
      BEFORE_WHOLE_EXPRESSION.has(tokens[index - 1]?.text ?? '') &&
      (!next || next.starts || isCloser(next.text) || next.text === ',' || next.text === ':') &&
      // With a comma it is a tuple, and `assert (claim, "message")` always holds.
      split(tokens, index + 1, index + reach, (each) => each.text === ',').length === 1;
    if (isLoneParameter || wrapsWholeExpression) dropped.add(index).add(index + reach);
  }
  return tokens.filter((_, index) => !dropped.has(index));
}

export function tokenize(source: string, language: Language): Token[] {
  const lexemes = scan(source, language);
  const tokens = language === 'python' ? pythonTokens(lexemes) : bracedTokens(lexemes, language);
  return matchBrackets(withoutLayout(matchBrackets(tokens)));
}

export const spell = (tokens: Token[]): string => tokens.map(({ text }) => text).join(' ');

/** Like `spell`, with every string emptied, so that a pattern matches only code. */
export const spellCode = (tokens: Token[]): string =>
  tokens.map(({ text }) => (isString(text) ? '""' : text)).join(' ');
