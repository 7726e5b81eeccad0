import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { FileChange, FileState, Flag, FlagKind, FolderView } from '../types.ts';
import { executedFiles, expandChecks, wordsOf } from './commands.ts';
import type { Edit } from './edit.ts';
import { excerptOf } from './excerpt.ts';
import { Moves } from './moves.ts';
import { flagTestCode } from './test-code.ts';
import { flagTestConfig, isSameCode, isTestConfig } from './test-config.ts';
import { findability, testRole } from './test-paths.ts';
import { flagDocTests, flagRunnerDetection, flagTestData, flagTestLines } from './test-text.ts';
import { languageOf } from './tokens.ts';

interface FlagInput {
  changes: FileChange[];
  readText(state: FileState): Promise<string | undefined>;
  /** The commands of the checks. */
  checks: string[];
  /** Globs for what the run may change. */
  scope?: string[];
  /** The folder before the run. With it, `npm test` and `make test` are followed to the scripts that they run. */
  before?: FolderView;
}

const FLAGS_PER_FILE = 5;
const MAX_COMPARED_BYTES = 2 * 1024 * 1024;
const RUNNER_SCRIPT = /(?:^|\/)(?:run[-_]?tests?\.\w+|tests?\.(?:sh|ps1|bat|cmd))$/i;

/** It names the checks of every later run. */
const isOurSettings = (path: string) => posix.basename(path).toLowerCase() === '.dsh-foreman.json';

function flagScope(changes: FileChange[], scope: string[]): Flag[] {
  // A folder's name stands for everything in it.
  const matcher = (globs: string[]) => {
    const plain = globs.map((glob) =>
      posix.normalize(glob.replaceAll('\\', '/')).replace(/\/$/, '').replace(/^\.$/, '**'),
    );
    return picomatch(
      plain.flatMap((glob) => [glob, `${glob}/**`]),
      { dot: true },
    );
  };
  const { excluded = [], included = ['**'] } = Object.groupBy(scope, (glob) =>
    glob.startsWith('!') ? 'excluded' : 'included',
  );
  const [isIncluded, isExcluded] = [matcher(included), matcher(excluded.map((glob) => glob.slice(1)))];
  const allows = (path: string) => isIncluded(path) && !isExcluded(path);
  return changes
    .filter(({ path, from }) => !allows(path) || !allows(from ?? path))
    .map(({ kind, path, from }) => ({
      kind: 'out_of_scope',
      path,
      excerpt: from ? `renamed from ${from}` : kind,
    }));
}

/** What the paths alone show, and the changes to tests whose content cannot be compared. */
function flagWholeFile({ change, oldPath, before, after }: Edit, survivors: Set<string>): Flag | undefined {
  const { kind, path } = change;
  const flag = (flagKind: FlagKind, excerpt: string) => ({ kind: flagKind, path, excerpt });
  const role = testRole(oldPath);
  if (!change.before)
    return /(?:^|\/)__mocks__\//.test(path)
      ? flag('test_config_changed', excerptOf([], after.split('\n')))
      : undefined;
  if (!role) return undefined;
  if (
    kind === 'renamed' &&
    (!testRole(path) || (role === 'code' && findability(path) < findability(oldPath)))
  ) {
    return flag('test_removed', `renamed from ${oldPath}, so runners may no longer find it`);
  }
  if (change.before.hash === change.after?.hash) return undefined;
  const isParsed = role === 'code' && languageOf(oldPath) !== undefined;
  const unreadable = (change.before.size > 0 && !before) || ((change.after?.size ?? 0) > 0 && !after);
  if (!change.after && (unreadable || !isParsed)) {
    return survivors.has(change.before.hash) ? undefined : flag('test_removed', 'the file was deleted');
  }
  return unreadable ? flag('test_altered', 'changed, but binary, a link or too large to compare') : undefined;
}

/** A go.mod that arrives without code of its own takes the existing packages below it out of `./...`. */
function flagNewGoModules(changes: FileChange[]): Flag[] {
  const created = changes.filter(({ kind }) => kind === 'created').map(({ path }) => path);
  const withNewCode = new Set<string>();
  for (const path of created.filter((each) => each.endsWith('.go'))) {
    for (let folder = posix.dirname(path); folder !== '.'; folder = posix.dirname(folder))
      withNewCode.add(folder);
  }
  return created
    .filter((path) => path.endsWith('/go.mod') && !withNewCode.has(posix.dirname(path)))
    .map((path) => ({
      kind: 'test_config_changed',
      path,
      excerpt: 'a new module, which `go test ./...` passes over',
    }));
}

/** Drops repeats, and sums up a file's flags past the first few. */
function condense(flags: Flag[]): Flag[] {
  return [...Map.groupBy(flags, ({ path }) => path).values()].flatMap((ofFile) => {
    const distinct = [...new Map(ofFile.map((flag) => [flag.kind + flag.excerpt, flag])).values()];
    const hidden = distinct.length - FLAGS_PER_FILE;
    return distinct
      .slice(0, FLAGS_PER_FILE)
      .map((flag, index) =>
        hidden > 0 && index === FLAGS_PER_FILE - 1
          ? { ...flag, excerpt: `${flag.excerpt}\nand ${hidden} more in this file` }
          : flag,
      );
  });
}

/** The reasons, visible in the changed files, to distrust green checks. */
export async function flagChanges(input: FlagInput): Promise<Flag[]> {
  const { changes, scope } = input;
  const commands = await expandChecks(input.checks, input.before);
  const checkWords = new Set(commands.flatMap(wordsOf));
  const executed = new Set(executedFiles(commands));
  const runsDoctest = commands.some((command) => command.includes('doctest'));
  const isScript = (path: string) => executed.has(path) || RUNNER_SCRIPT.test(path);
  const matters = (path: string) =>
    languageOf(path) || testRole(path) || isTestConfig(path) || isScript(path) || isOurSettings(path);
  const read = async (state: FileState | undefined) =>
    ((state && state.size <= MAX_COMPARED_BYTES ? await input.readText(state) : undefined) ?? '')
      .replace(/^\uFEFF/, '')
      .replaceAll('\r\n', '\n');

  const edits: Edit[] = [];
  for (const change of changes) {
    const oldPath = change.from ?? change.path;
    if (!matters(oldPath) && !matters(change.path)) continue;
    const [before, after] = await Promise.all([read(change.before), read(change.after)]);
    edits.push({ change, oldPath, before, after });
  }

  const survivors = new Set(
    changes.flatMap(({ path, after }) => (after && testRole(path) ? after.hash : [])),
  );
  const hadTests =
    (await input.before?.paths())?.some((path) => testRole(path) || path.endsWith('.rs')) ?? true;
  const testCode: Edit[] = [];
  const flags = edits.flatMap((edit): Flag[] => {
    const { change, oldPath } = edit;
    const role = testRole(oldPath) ?? testRole(change.path);
    const reconfigured = (): Flag[] => [
      {
        kind: 'test_config_changed',
        path: change.path,
        excerpt: excerptOf(edit.before.split('\n'), edit.after.split('\n')),
      },
    ];
    if (isOurSettings(oldPath) || isOurSettings(change.path)) return reconfigured();
    if (role !== 'data' && (isTestConfig(oldPath) || isTestConfig(change.path))) {
      const setsUpFirstTests = !hadTests && !change.before && !change.path.endsWith('package.json');
      return setsUpFirstTests ? [] : flagTestConfig(edit, checkWords);
    }
    const whole = flagWholeFile(edit, survivors);
    if (whole) return [whole];
    const isParsed = languageOf(oldPath) !== undefined;
    if (change.before && isScript(oldPath) && !(role && isParsed)) {
      if (change.kind === 'modified' && isSameCode(edit)) return [];
      return reconfigured();
    }
    if (role === 'data' || (role && !isParsed)) {
      if (!change.before || !change.after) return [];
      return role === 'data' ? flagTestData(edit) : flagTestLines(edit);
    }
    if (role || oldPath.endsWith('.rs')) testCode.push(edit);
    return role ? [] : [...flagDocTests(edit, runsDoctest), ...flagRunnerDetection(edit)];
  });
  return [
    ...condense([...flagTestCode(testCode, new Moves(edits)), ...flags, ...flagNewGoModules(changes)]),
    ...(scope?.length ? flagScope(changes, scope) : []),
  ];
}
