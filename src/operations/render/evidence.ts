import type { ChangeLists, RunResult } from '../../runs/result.ts';
import type { CheckResult, Citation } from '../../runs/run.ts';
import { clip, oneLine, plural } from '../../shared/text.ts';
import type { Section } from './budget.ts';

type Evidence = RunResult['evidence'];

const LISTED_TESTS = 5;

/** Text from a worker or its files is set off, so that no line of it can pass for one of ours. */
export const quoted = (text: string): string => text.trim().replaceAll(/^/gm, '  | ');

export const fileName = (path: string): string =>
  /[\p{Cc}\u2028\u2029]/u.test(path) ? JSON.stringify(path) : path;

export function changeSection(heading: string, lists: ChangeLists | undefined): Section {
  if (!lists) return { items: [] };
  const details = ({
    added,
    removed,
    symlink,
    mode,
    not_kept,
  }: ChangeLists['created' | 'modified'][number]) =>
    [
      added && `+${added}`,
      removed && `-${removed}`,
      symlink && '(link)',
      mode && `(mode ${mode})`,
      not_kept && '(too large to keep)',
    ]
      .filter(Boolean)
      .map((detail) => ` ${detail}`)
      .join('');
  const items = [
    ...lists.deleted.map((path) => `  D ${fileName(path)}`),
    ...lists.renamed.map(
      (change) => `  R ${fileName(change.from ?? '')} -> ${fileName(change.path)}${details(change)}`,
    ),
    ...lists.modified.map((change) => `  M ${fileName(change.path)}${details(change)}`),
    ...lists.created.map((change) => `  A ${fileName(change.path)}${details(change)}`),
  ];
  return {
    heading: `${heading} ${plural(items.length, 'file')} (+${lists.lines_added} -${lists.lines_removed}):`,
    items,
  };
}

const commandOf = ({ command, directory, chosen }: CheckResult) =>
  `${clip(oneLine(command), 200)}${directory ? ` in ${fileName(directory)}` : ''}${chosen ? ' (chosen by us)' : ''}`;

function describeProblem(check: CheckResult): string {
  const {
    outcome,
    timed_out,
    exit_code,
    seconds,
    baseline,
    new_failures,
    old_failures,
    fix,
    output_tail,
    log,
  } = check;
  const tests = (label: string, names: string[] = []) =>
    names.length > 0 &&
    `  ${label} (${names.length}): ${clip(oneLine(names.slice(0, LISTED_TESTS).join('; ')), 300)}`;
  const how =
    outcome === 'could_not_run'
      ? 'could not run'
      : timed_out
        ? `timed out after ${seconds}s`
        : `failed (exit ${exit_code})`;
  const before =
    outcome === 'failed' && (baseline === 'passed' || baseline === 'failed')
      ? `; ${baseline} before the work`
      : '';
  return [
    `Check ${how}${before}: ${commandOf(check)}`,
    fix && `  ${oneLine(fix)}`,
    tests('newly failing', new_failures),
    tests('failing before', old_failures),
    output_tail.trim() && `  Whole output: ${log}\n${quoted(output_tail)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

function citationText(citation: Citation | null): string {
  if (!citation) return '';
  if ('check' in citation) return ` [check ${clip(oneLine(citation.check), 80)}]`;
  return 'change' in citation
    ? ` [changed ${fileName(citation.change)}]`
    : ` [${fileName(citation.path)}:${citation.line}]`;
}

/** What went wrong, worst first. */
export function problemSections({ checks, flags, requirements, review, review_error }: Evidence): Section[] {
  const doubtful = review === 'done' ? requirements.filter(({ status }) => status !== 'met') : [];
  return [
    { items: checks.filter(({ passed }) => !passed).map(describeProblem) },
    {
      items: doubtful
        .toSorted((a, b) => Number(b.status === 'unmet') - Number(a.status === 'unmet'))
        .map(
          ({ status, text, reason, citation }) =>
            `Requirement ${status}: ${oneLine(text)}${citationText(citation)}${reason ? ` (${oneLine(reason)})` : ''}`,
        ),
    },
    {
      items: flags
        .filter(({ closed }) => closed === undefined)
        .map(
          ({ kind, path, excerpt }) => `Flag ${kind}: ${fileName(path)}${excerpt && `\n${quoted(excerpt)}`}`,
        ),
    },
    { items: review_error === undefined ? [] : [`Review could not run: ${oneLine(review_error)}`] },
  ];
}

/** What held. */
export function proofSections({ checks, flags, requirements }: Evidence): Section[] {
  const met = requirements.filter(({ status }) => status === 'met');
  const passed = (check: CheckResult) =>
    `Check passed${check.flaky ? ' (flaky: it failed first, with the same files)' : ''}: ${commandOf(check)}`;
  return [
    { items: checks.filter((check) => check.passed).map(passed) },
    {
      heading: `Requirements met (${met.length} of ${requirements.length}):`,
      items: met.map(({ text, citation }) => `  ${oneLine(text)}${citationText(citation)}`),
    },
    {
      items: flags.flatMap(({ kind, path, closed }) =>
        closed === undefined ? [] : [`Flag closed by the reviewer, ${kind}: ${fileName(path)} (${closed})`],
      ),
    },
  ];
}
