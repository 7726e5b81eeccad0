import { isString, isWord, spellCode, split, type Language, type Token } from './tokens.ts';

/** A name that an import brings into a file. */
export interface Binding {
  /** `*` for all of a module's names, and empty for an import that is there for its side effects. */
  name: string;
  /** The name in the module that it comes from. */
  original: string;
  /** With `/` between its parts, in every language. */
  module: string;
}

const unquote = (text = '') => text.slice(1, -1);
const texts = (tokens: Token[]) => tokens.map(({ text }) => text);

/** Reads `a, b as c, d: e`, whatever brackets are around them. */
function namedBindings(tokens: Token[], module: string): Binding[] {
  return texts(tokens)
    .join(' ')
    .split(',')
    .map((item) => item.split(' ').filter((word) => (isWord(word) || word === '*') && word !== 'type'))
    .flatMap((words) => (words[0] ? [{ name: words.at(-1) ?? '', original: words[0], module }] : []));
}

function jsImports(tokens: Token[]): Binding[] | undefined {
  const code = spellCode(tokens);
  const module = unquote(tokens.find(({ text }) => isString(text))?.text);
  if (/^(?:import ""|require \( "" \))$/.test(code)) return [{ name: '', original: '', module }];
  const isImport = /^import [^(.]/.test(code);
  if (!isImport && !/^(?:const|let|var) [^=]+= (?:require|await import) \( "" \)(?: \. \w+)?$/.test(code))
    return undefined;
  const end = tokens.findLastIndex(({ text }) => text === (isImport ? 'from' : '='));
  return namedBindings(tokens.slice(1, end), module);
}

function pythonImports(tokens: Token[]): Binding[] | undefined {
  const words = texts(tokens);
  if (words[0] === 'from') {
    const at = words.indexOf('import');
    return namedBindings(tokens.slice(at + 1), words.slice(1, at).filter(isWord).join('/'));
  }
  if (words[0] !== 'import') return undefined;
  return words
    .slice(1)
    .join(' ')
    .split(' , ')
    .map((item) => {
      const [path = '', alias] = item.split(' as ');
      const parts = path.split(' . ');
      return {
        name: alias ?? parts[0] ?? '',
        original: '',
        module: alias ? parts.join('/') : (parts[0] ?? ''),
      };
    });
}

function goImports(tokens: Token[]): Binding[] | undefined {
  if (tokens[0]?.text !== 'import') return undefined;
  return tokens.flatMap(({ text }, index) => {
    if (!isString(text)) return [];
    const module = unquote(text);
    const before = index > 1 ? tokens[index - 1]?.text : undefined;
    const name =
      before === '.'
        ? '*'
        : isWord(before)
          ? before
          : module
              .replace(/\/v\d+$/, '')
              .split('/')
              .at(-1);
    return [{ name: name === '_' ? '' : (name ?? ''), original: '', module }];
  });
}

const MAX_USE_NESTING = 10;

function rustUseTree(tokens: Token[], prefix: string[], depth: number): Binding[] {
  return split(tokens, 0, tokens.length, ({ text }) => text === ',').flatMap(([from, to]) => {
    const item = tokens.slice(from, to);
    const group = item.findIndex(({ text }) => text === '{');
    const words = texts(group < 0 ? item : item.slice(0, group)).filter(
      (text) => isWord(text) || text === '*',
    );
    if (group >= 0 && depth < MAX_USE_NESTING)
      return rustUseTree(item.slice(group + 1, -1), [...prefix, ...words], depth + 1);
    const alias = words.at(-2) === 'as' ? words.splice(-2)[1] : undefined;
    const path = [...prefix, ...words].filter((word) => word !== 'self');
    const original = path.pop() ?? '';
    return [{ name: alias ?? original, original, module: path.join('/') }];
  });
}

function rustImports(tokens: Token[]): Binding[] | undefined {
  if (!/^(?:# \[ cfg \( test \) \] )?(?:pub )?use /.test(spellCode(tokens.slice(0, 11)))) return undefined;
  return rustUseTree(tokens.slice(texts(tokens).indexOf('use') + 1), [], 0);
}

const READERS = { js: jsImports, python: pythonImports, go: goImports, rust: rustImports };

/** What a statement imports, or undefined if it is no import. */
export const importsOf = (statement: Token[], language: Language): Binding[] | undefined =>
  READERS[language](statement);
