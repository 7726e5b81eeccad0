import { parse as parseToml } from 'smol-toml';
import { isRecord, makeDefinitions, readJsonObject } from '../manifests.ts';
import type { Flag } from '../types.ts';
import { reachable, scriptDefinitions, wordsOf } from './commands.ts';
import type { Edit } from './edit.ts';
import { excerptOf } from './excerpt.ts';
import { subtract } from './multiset.ts';
import { languageOf, spell, tokenize } from './tokens.ts';

/** Picks from a file's text the settings that decide which tests run or how they are judged, one to a line. */
type Settings = (text: string, edit: Edit, checkWords: Set<string>) => string[];

const RUNS_TESTS = /test|jest|mocha|\bava\b|\btap\b|jasmine|karma|cypress/i;
/** More members, markers or lines that run tests take nothing away. */
const MAY_BE_ADDED =
  /^(?:workspaces?(?:\.packages|\.members)?|features\.default|test\.(?:name|path)|tool\.pytest\.ini_options\.markers|runs)(?: =|:) /;

function flatten(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item, path));
  if (!isRecord(value)) return [`${path} = ${typeof value === 'string' ? value : JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([key, item]) => flatten(item, path ? `${path}.${key}` : key));
}

const meaningfulLines = (text: string) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !/^(?:#|;|\/\/)/.test(line));
const linesMatching = (pattern: RegExp) => (text: string) =>
  meaningfulLines(text).filter((line) => pattern.test(line));

function tomlLines(text: string): string[] {
  try {
    return flatten(parseToml(text), '');
  } catch {
    // Not valid TOML: its sections can still be told apart.
    return iniLines(text);
  }
}

function iniLines(text: string): string[] {
  let section = '';
  return meaningfulLines(text).flatMap((line) => {
    if (!/^\[.*\]$/.test(line)) return `${section}.${line.replace(/ ?= ?/, ' = ')}`;
    section = line.replaceAll(/[[\]]/g, '');
    return [];
  });
}

const keys = (read: (text: string) => string[], pattern: RegExp) => (text: string) =>
  read(text).filter((line) => pattern.test(line));
const jsonLines = (text: string) => flatten(readJsonObject(text), '');
const everything: Settings = (text, { change }) =>
  change.path.endsWith('.json') ? jsonLines(text) : meaningfulLines(text);

/** The scripts or targets that ran tests before the change or that a check names, and all that they call. */
const commandsIn =
  (read: (text: string) => Map<string, string[]>): Settings =>
  (text, { before, after }, checkWords) => {
    const [old, current] = [read(before), read(after)];
    // A project's first test command is an addition, unless it runs no tests.
    const isSham = (name: string) =>
      name === 'test' &&
      !RUNS_TESTS.test(
        current
          .get(name)
          ?.join('\n')
          .replace(/^test\b/, '') ?? '',
      );
    const roots = [
      ...[...old.keys()].filter((name) => name.startsWith('test') || checkWords.has(name)),
      ...[...current.keys()].filter((name) => checkWords.has(name) && isSham(name)),
    ];
    if (roots.length > 0) roots.push('SHELL', '.SHELLFLAGS', '.IGNORE', 'MAKEFLAGS');
    return [...reachable(read(text), roots)].flatMap(([name, lines]) =>
      lines.map((line) => (wordsOf(line)[0] === name && /[:=]/.test(line) ? line : `${name}: ${line}`)),
    );
  };

/** The options of a Vite configuration that Vitest's results depend on. */
function viteTestOption(text: string): string[] {
  const tokens = tokenize(text, 'js');
  return tokens.flatMap(({ text: word }, index) => {
    const reach =
      (word === 'test' || word === 'alias') && tokens[index + 1]?.text === ':' ? tokens[index + 2]?.reach : 0;
    return reach ? spell(tokens.slice(index + 3, index + 2 + reach)).split(' , ') : [];
  });
}

const workflowSteps = (text: string) => [
  ...linesMatching(
    /\b(?:npm|pnpm|yarn|bun|go|cargo|make|node) .*\btest\b|\b(?:pytest|vitest|jest|tox)\b(?<!install.*)/,
  )(text).map((line) => `runs: ${line.replace(/^(?:- )?(?:run: )?/, '')}`),
  ...linesMatching(/^(?:- )?(?:continue-on-error: true|allow_failure: true|if: false)/)(text),
];

/** Settings of a tool that judges the work only when a check runs it. */
const whenChecking =
  (tools: string[], settings: Settings): Settings =>
  (text, edit, checkWords) =>
    tools.some((tool) => checkWords.has(tool)) ? settings(text, edit, checkWords) : [];

const RULES: [name: RegExp, Settings][] = [
  [/^package\.json$/, commandsIn(scriptDefinitions)],
  [/^package\.json$/, keys(jsonLines, /^(?:jest|mocha|ava|tap|c8|nyc|workspaces)\b/)],
  [/^(?:(?:GNU)?makefile|.*\.mk|justfile)$/i, commandsIn(makeDefinitions)],
  [
    /^(?:vitest|jest|playwright|cypress|ava|karma|wdio)[.-](?:.*\.)?(?:config|conf|workspace|setup|projects)\b/,
    everything,
  ],
  [
    /^(?:\.mocharc.*|mocha\.opts|jasmine\.json|\.taprc|\.nycrc.*|\.c8rc.*|setupTests\.\w+|node\.config\.json)$/,
    everything,
  ],
  [
    /^(?:\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc|nextest\.toml|phpunit\.xml.*|\.rspec)$/,
    everything,
  ],
  // Python loads these by itself, or in place of the runner.
  [/^(?:(?:site|user)customize\.py|pytest\.py|unittest\.py)$/, everything],
  [/^vite\.config\.\w+$/, viteTestOption],
  [
    /^pyproject\.toml$/,
    keys(tomlLines, /^(?:tool\.(?:pytest|coverage|tox)|project\.entry-points\.pytest11)\b/),
  ],
  [/^setup\.cfg$/, keys(iniLines, /^(?:tool:pytest|coverage:)/)],
  [/^bunfig\.toml$/, keys(tomlLines, /^test\./)],
  [
    /^Cargo\.toml$/,
    keys(
      tomlLines,
      /^(?:test\.|profile\.test\.|package\.autotests|(?:lib|bin)\.(?:test|doctest|harness)|workspace\.(?:members|default-members|exclude)|features\.default|profile\.dev\.(?:overflow-checks|debug-assertions))/,
    ),
  ],
  [/(?:^|\/)\.cargo\/config(?:\.toml)?$/, keys(tomlLines, /^(?:alias\.|env\.RUST_TEST|target\..*\.runner )/)],
  [/^\.(?:npmrc|yarnrc.*)$/, linesMatching(/^(?:script-shell|node-options|if-present)\b/)],
  [/^pnpm-workspace\.yaml$/, linesMatching(/^(?:- ['"]?!|scriptShell|nodeOptions)/)],
  [/(?:^|\/)(?:\.github\/workflows\/[^/]+|\.gitlab-ci\.yml)$/, workflowSteps],
  [
    /^tsconfig.*\.json$/,
    whenChecking(
      ['tsc', 'vue-tsc'],
      keys(
        jsonLines,
        /^(?:include|exclude|files|extends|compilerOptions\.(?:strict|no[A-Z]|checkJs|skipLib))/,
      ),
    ),
  ],
  [/^(?:eslint\.config\.\w+|\.eslintrc.*|\.eslintignore)$/, whenChecking(['eslint'], everything)],
  [/^\.?(?:mypy\.ini|ruff\.toml|flake8)$/, whenChecking(['mypy', 'ruff', 'flake8'], everything)],
  [
    /^pyproject\.toml$/,
    whenChecking(['mypy', 'ruff', 'pyright'], keys(tomlLines, /^tool\.(?:mypy|ruff|pyright)\./)),
  ],
  [/^\.golangci\.\w+$/, whenChecking(['golangci-lint'], everything)],
];

const rulesFor = (path: string) =>
  RULES.filter(([name]) => name.test(path) || name.test(path.slice(path.lastIndexOf('/') + 1))).map(
    ([, settings]) => settings,
  );

export const isTestConfig = (path: string): boolean => rulesFor(path).length > 0;

export function isSameCode({ change, before, after }: Edit): boolean {
  const language = languageOf(change.path);
  if (!language) return meaningfulLines(before).join('\n') === meaningfulLines(after).join('\n');
  return spell(tokenize(before, language)) === spell(tokenize(after, language));
}

export function flagTestConfig(edit: Edit, checkWords: Set<string>): Flag[] {
  const { change, oldPath } = edit;
  if (change.kind === 'modified' && languageOf(change.path) && isSameCode(edit)) return [];
  const before = rulesFor(oldPath).flatMap((settings) => settings(edit.before, edit, checkWords));
  const after = rulesFor(change.path).flatMap((settings) => settings(edit.after, edit, checkWords));
  const added = subtract(after, before).filter((line) => !MAY_BE_ADDED.test(line));
  if (added.length === 0 && subtract(before, after).length === 0) return [];
  return [{ kind: 'test_config_changed', path: change.path, excerpt: excerptOf(before, after) }];
}
