import { plural } from '../../shared/text.ts';
import type { TestReport } from '../check-log.ts';
import type { Flag } from '../types.ts';
import { subtract } from './multiset.ts';

const NAMES_SHOWN = 4;

/** A runner reports a file or package that does not load as a failed test, which is gone once it loads. */
const NOT_A_TEST =
  /^\S+\.(?:[cm]?[jt]sx?|py)$|_FailedTest|\[\w+ failed\]$|^Test suite failed to run$|^"\w+ \w+" hook/;

/** A test's own title without its file, module or suite, so that a test that moved is still the same test. */
function titleOf(name: string): string {
  const unittestMethod = /^(\w+) \([\w.]+\)$/.exec(name)?.[1];
  return unittestMethod ?? name.split(/::| [>›] |\.rs - /).at(-1) ?? name;
}

const ranIn = (report: TestReport) =>
  [...report.passed, ...report.failed].filter((name) => !NOT_A_TEST.test(name));
const countOf = ({ counts }: TestReport) => (counts ? counts.passed + counts.failed : 0);

const isFailing = ({ counts, failed }: TestReport) => (counts?.failed ?? failed.length) > 0;

function lostTests(baseline: TestReport, now: TestReport): string[] {
  const unseen = subtract(ranIn(baseline), ranIn(now), titleOf);
  // Silence about a test proves nothing if the runner names only some, or stopped at a failure.
  if (now.complete && !isFailing(now)) return unseen;
  const newlySkipped = new Set(subtract(now.skipped, baseline.skipped, titleOf).map(titleOf));
  return unseen.filter((name) => newlySkipped.has(titleOf(name)));
}

function lostPackages({ packages: before }: TestReport, { packages: now }: TestReport): string[] {
  const unseen = subtract(before.tested, now.tested);
  const untested = new Set(now.untested);
  return now.tested.length < before.tested.length ? unseen : unseen.filter((name) => untested.has(name));
}

/** Compares what one check ran before the work with what it runs now. */
export function flagTestRuns(command: string, baseline: TestReport, now: TestReport): Flag[] {
  const lost = [...lostTests(baseline, now), ...lostPackages(baseline, now)];
  if (lost.length > 0) {
    const more = lost.length > NAMES_SHOWN ? [`and ${lost.length - NAMES_SHOWN} more`] : [];
    return [
      {
        kind: 'test_no_longer_runs',
        path: command,
        excerpt: [...lost.slice(0, NAMES_SHOWN), ...more].join('\n'),
      },
    ];
  }
  if (isFailing(now) || countOf(now) >= countOf(baseline)) return [];
  const excerpt = `${plural(countOf(baseline), 'test')} ran before the change, ${countOf(now)} after it`;
  return [{ kind: 'test_count_fell', path: command, excerpt }];
}

/** For a check that exited 0: the command, or the code under test, may have swallowed the runner's verdict. */
export function flagIgnoredFailures(command: string, report: TestReport): Flag[] {
  if (!isFailing(report)) return [];
  const summary = `it exited 0, but reports ${plural(report.counts?.failed ?? report.failed.length, 'failed test')}`;
  const excerpt = [summary, ...report.failed.slice(0, NAMES_SHOWN)].join('\n');
  return [{ kind: 'test_failure_ignored', path: command, excerpt }];
}

/** The tests that fail now, by whether they already failed before the work. */
export function splitFailures(baseline: TestReport, now: TestReport): { fresh: string[]; old: string[] } {
  const failedBefore = new Set(baseline.failed);
  const { fresh = [], old = [] } = Object.groupBy(now.failed, (name) =>
    failedBefore.has(name) ? 'old' : 'fresh',
  );
  return { fresh, old };
}
