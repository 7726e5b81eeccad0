import { languageOf } from './tokens.ts';

const NAMED_AS_TEST = [
  /(?:^|[/._-])(?:test|spec|cy|e2e)(?:-d)?\.[cm]?[jt]sx?$/i,
  /(?:^|\/)test-[^/]*\.[cm]?[jt]s$/,
  /(?:^|\/)(?:test_[^/]*|[^/]*_test|tests?)\.(?:py|rs)$/,
  /(?:^|\/)[^/_.][^/]*_test\.go$/,
  /(?:^|\/)tests\/[^/]+(?:\/main)?\.rs$|_tests\.rs$/,
  /(?:Tests?|Spec)\.(?:java|kt|scala|cs|php|swift)$|\.Tests\.ps1$|\.bats$/,
  /(?:_(?:test|spec|unittest)|(?:^|\/)test_[^/]*)\.(?:rb|exs|dart|c|cc|cpp|lua)$/,
];
const IN_TEST_FOLDER = /(?:^|\/)(?:tests?|__tests__|e2e|test[-_]?(?:utils?|helpers?|support)|__mocks__)\//i;
const IN_SPEC_FOLDER = /(?:^|\/)specs?\//;
const NAMED_AS_HELPER = /(?:^|\/)(?:conftest|test[-_]?(?:utils?|helpers?))\.\w+$/i;
const EXPECTED_OUTPUT =
  /(?:^|\/)(?:__snapshots__|__fixtures__|test[-_]?data|goldens?)\/|\.(?:snap|snapshot|ambr|golden|expected)$|\.(?:approved|golden|expected)\.\w+$/i;
/** Folders that runners pass over, or that are named for the purpose. */
const PARKED =
  /(?:^|\/)(?:\.[^/]+|_[^_/][^/]*|fixtures?|node_modules|vendor|disabled|skip(?:ped)?|ignored?|archived?|old|quarantined?|broken)\//i;
const GO_FOR_ONE_PLATFORM =
  /_(?:aix|android|darwin|\w+bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|386|amd64|arm(?:64)?|mips\w*|ppc64\w*|riscv64|s390x|wasm)_test\.go$/;
const OTHER_CODE = /\.(?:java|kt|scala|cs|php|swift|rb|exs|dart|c|cc|cpp|h|lua|sh|bats|ps1)$/;
const NO_BEARING =
  /(?:^|\/)(?:README[^/]*|\.gitignore|\.gitkeep|\.DS_Store|package(?:-lock)?\.json|requirements[^/]*\.txt|[^/]*\.pyc)$/i;

/** `code` holds tests or their helpers; `data` is what they read or compare with. */
export function testRole(path: string): 'code' | 'data' | undefined {
  if (NO_BEARING.test(path)) return undefined;
  if (EXPECTED_OUTPUT.test(path)) return 'data';
  const isCode = languageOf(path) !== undefined || OTHER_CODE.test(path);
  if (IN_TEST_FOLDER.test(path)) return isCode ? 'code' : 'data';
  const named =
    NAMED_AS_HELPER.test(path) || IN_SPEC_FOLDER.test(path) || NAMED_AS_TEST.some((name) => name.test(path));
  return isCode && named ? 'code' : undefined;
}

/** How surely a runner finds tests at this path. Tests that move to a lower rank may no longer run. */
export function findability(path: string): number {
  if (PARKED.test(path) || testRole(path) === 'data') return 0;
  if (GO_FOR_ONE_PLATFORM.test(path)) return 1;
  if (NAMED_AS_TEST.some((name) => name.test(path))) return 2;
  // Cargo finds the tests in any module of the crate.
  if (languageOf(path) === 'rust' && !IN_TEST_FOLDER.test(path)) return 2;
  return testRole(path) ? 1 : 0;
}
