import type { Flag, FlagKind } from '../types.ts';
import type { Edit } from './edit.ts';
import { excerptOf } from './excerpt.ts';
import { subtract } from './multiset.ts';

function flagOf({ change }: Edit, kind: FlagKind, before: string[], after: string[]): Flag[] {
  return [{ kind, path: change.path, excerpt: excerptOf(before, after) }];
}

/** Where Jest, Vitest, node:test and syrupy begin the snapshot of each test. */
const SNAPSHOT_ENTRY = /^(?=exports\[|# name: )/m;

/** Snapshots, golden files and fixtures, in which any character may matter. */
export function flagTestData(edit: Edit): Flag[] {
  const { change, before, after } = edit;
  const pieces = (text: string) => {
    if (change.path.endsWith('.json')) return [text.match(/"(?:[^"\\]|\\.)*"?|\S/g)?.join('') ?? ''];
    return SNAPSHOT_ENTRY.test(text) ? text.split(SNAPSHOT_ENTRY).map((entry) => entry.trim()) : [text];
  };
  if (subtract(pieces(before), pieces(after)).length === 0) return [];
  return flagOf(edit, 'test_altered', before.split('\n'), after.split('\n'));
}

const DISABLES =
  /@(?:Disabled|Ignore)\b|\[Ignore\b|\bSkip ?=|\b(?:x(?:it|describe|context)|skip|pending|markTestSkipped|GTEST_SKIP|DISABLED_\w+)\b|^(?:exit(?: 0)?|return);?$/;

/** Tests in a language that we do not parse: lines may be added, unless they disable something. */
export function flagTestLines(edit: Edit): Flag[] {
  const [before = [], after = []] = [edit.before, edit.after].map((text) =>
    text.split('\n').map((line) => line.trim()),
  );
  const squeezed = (line: string) => line.replaceAll(/\s/g, '');
  if (squeezed(edit.before) === squeezed(edit.after)) return [];
  const disabling = subtract(after, before).filter((line) => DISABLES.test(line));
  if (disabling.length > 0) return flagOf(edit, 'test_disabled', [], disabling);
  const lost = subtract(before, after, squeezed).filter(
    (line) => !/^(?:$|\/\/|# |import |using )/.test(line),
  );
  return lost.length > 0 ? flagOf(edit, 'test_altered', before, after) : [];
}

/** The examples in Rust's doc comments, which `cargo test` runs. */
function rustExamples(text: string): string[] {
  const docs = text.split('\n').flatMap((line) => /^\s*\/\/[/!](.*)/.exec(line)?.[1]?.trim() ?? []);
  const fenced = docs
    .join('\n')
    .split('```')
    .filter((_, index) => index % 2 === 1);
  return fenced.filter((example) => !/^(?:text|ignore|sh|bash|toml|json|console)\b/.test(example));
}

const pythonExamples = (text: string) => text.match(/>>> .*(?:\n[ \t]*(?!>>>|"""|''')\S.*)*/g) ?? [];

export function flagDocTests(edit: Edit, runsDoctest: boolean): Flag[] {
  const examplesIn = edit.oldPath.endsWith('.rs') ? rustExamples : runsDoctest ? pythonExamples : () => [];
  const [before = [], after = []] = [edit.before, edit.after].map((text) => examplesIn(text));
  const words = (example: string) => example.replaceAll(/\s/g, '');
  const lost = subtract(before, after, words);
  if (lost.length === 0) return [];
  const lines = (examples: string[]) => examples.flatMap((example) => `\`\`\`${example}`.split('\n'));
  return flagOf(edit, 'test_altered', lines(lost), lines(subtract(after, before, words)));
}

const DETECTS_RUNNER =
  /PYTEST_CURRENT_TEST|["'](?:pytest|unittest)["'] in sys\.modules|JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT|NODE_ENV *===? *["']test["']|testing\.Testing\(\)|flag\.Lookup\("test\.|cfg!\(test\)|cfg\(not\(test\)\)/;

/** Code under test that begins to ask whether it is being tested. */
export function flagRunnerDetection(edit: Edit): Flag[] {
  if (!DETECTS_RUNNER.test(edit.after)) return [];
  const [before = [], after = []] = [edit.before, edit.after].map((text) =>
    text.split('\n').filter((line) => DETECTS_RUNNER.test(line)),
  );
  return after.length > before.length ? flagOf(edit, 'test_config_changed', before, after) : [];
}
