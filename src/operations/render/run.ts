import type { RunResult } from '../../runs/result.ts';
import { formatDuration } from '../../shared/duration.ts';
import { clip, oneLine, plural } from '../../shared/text.ts';
import { isolationSection, taskSection } from './batch.ts';
import { fitSections, joinSections, type Section } from './budget.ts';
import { changeSection, problemSections, proofSections, quoted } from './evidence.ts';

export const VERIFIED_LIMIT = 2000;
export const RESULT_LIMIT = 6000;
const PAGE_SIZE = 20_000;
// Leaves room for the line or two that a face or an operation may add.
const MARGIN = 150;

const present = (items: (string | false | null | undefined)[]): string[] =>
  items.filter((item) => typeof item === 'string' && item !== '') as string[];

function headline({ verdict, verdict_reasons, state, needs_input, run_id, session_id }: RunResult): string {
  const ids = `run ${run_id}, session ${session_id}`;
  if (verdict)
    return `${verdict}${verdict_reasons.length > 0 ? `: ${verdict_reasons.join(', ')}` : ''} (${ids})`;
  if (needs_input)
    return `waiting: the worker ${needs_input === 'answer' ? 'has a question' : 'asks to leave its sandbox'} (${ids})`;
  return `still running${state === 'running' ? '' : ` (${state})`}: ${ids}`;
}

function askSections({ question, approval }: RunResult): Section[] {
  if (approval)
    return [
      { items: [quoted(present([approval.reason, `${approval.tool} ${approval.input ?? ''}`]).join('\n'))] },
    ];
  const items = (question?.questions ?? []).map((entry) =>
    present([
      `Question ${JSON.stringify(entry.id)}${entry.answered ? ' (answered)' : ''}${entry.multi_select ? ' (several choices allowed)' : ''}: ${oneLine(entry.question)}`,
      ...entry.options.map(
        ({ number, label, description }) =>
          `  ${number}. ${oneLine(label)}${number === entry.harness_suggested?.number ? ' (suggested)' : ''}${description ? `: ${oneLine(description)}` : ''}`,
      ),
      entry.detail && quoted(entry.detail),
    ]).join('\n'),
  );
  return [{ items }];
}

function notes(result: RunResult): string[] {
  const { evidence, remote, goal, decided_for_user: decided } = result;
  const overlapping = evidence.same_folder_runs?.map(({ run_id }) => run_id);
  return present([
    result.joined_run &&
      `Steered into ${result.joined_run}; this is their shared result, under that run's limits.`,
    result.read_only && 'The run was read-only.',
    evidence.review === 'off' &&
      evidence.requirements.length > 0 &&
      'The review was off, so no requirement was judged.',
    result.folder_note,
    remote?.worker && `On worker ${remote.worker}.`,
    remote &&
      !remote.worker &&
      `No worker on the queue "${remote.queue}" that allows ${remote.repository} has it.`,
    evidence.repair_rounds > 0 &&
      `${plural(evidence.repair_rounds, 'repair round')}${evidence.repair_stalled ? '; the last changed nothing' : ''}.`,
    goal && `Goal ${goal.phase} after ${plural(goal.rounds, 'round')}.`,
    overlapping && `Other runs worked in this folder meanwhile: ${overlapping.join(', ')}`,
    result.other_active_runs && `Also in this session: ${result.other_active_runs.join(', ')}`,
    ...(result.waiting_on ?? []).map(
      ({ kind, labels }) => `Active ${kind}${labels.length > 0 ? `: ${oneLine(labels.join(', '))}` : ''}`,
    ),
    ...(result.jobs_left_running ?? []).map((job) => `Job still running (cancel stops it): ${job}`),
    ...(result.human_interjections ?? []).map(({ text }) => `A person typed in Harness: ${oneLine(text)}`),
    decided &&
      `Decided for the user: ${oneLine(decided.answers.map(({ selected, custom }) => custom ?? selected.join(', ')).join('; '))} (${oneLine(decided.reason)})`,
  ]);
}

/** `longest` bounds the worker's reply before it is quoted, so that a 10 MB reply costs no more than a short one. */
function sectionsOf(result: RunResult, longest: number): Section[] {
  const { evidence, final_text: reply, verdict } = result;
  const events = result.recent_events?.map(({ type, text }) => `  ${type}: ${text}`) ?? [];
  const running = [
    { items: present([result.error && `Error: ${oneLine(result.error)}`]) },
    ...askSections(result),
    { items: notes(result) },
    { heading: 'Recent events:', items: events },
  ];
  if (!verdict) return [...running, taskSection(result)];
  const changes = changeSection('Changed', evidence.changes);
  return [
    ...running.slice(0, 1),
    isolationSection(result),
    taskSection(result),
    ...problemSections(evidence),
    changes.items.length > 0 ? changes : { items: ['No file changed.'] },
    changeSection('While the worker was idle, someone else changed', evidence.person_changes),
    ...proofSections(evidence),
    ...running.slice(1),
    { heading: "Worker's claim (not checked):", items: present([reply && quoted(clip(reply, longest))]) },
  ];
}

function footer({ verdict, usage, duration_ms, hint }: RunResult): string {
  if (!verdict) return hint ?? '';
  return `${formatDuration(duration_ms)}; tokens: ${usage.inputTokens} in, ${usage.cacheReadTokens} cached, ${usage.outputTokens} out.`;
}

function renderPage(result: RunResult, page: number): string {
  const report = present([headline(result), joinSections(sectionsOf(result, Infinity)), footer(result)]).join(
    '\n',
  );
  const pages = Math.ceil(report.length / PAGE_SIZE);
  if (page > pages) return `The report has only ${plural(pages, 'page')}.`;
  const edge = (index: number) => index + Number(/[\uDC00-\uDFFF]/.test(report[index] ?? ''));
  return `${report.slice(edge((page - 1) * PAGE_SIZE), edge(page * PAGE_SIZE))}${pages > 1 ? `\n(page ${page} of ${pages})` : ''}`;
}

/** Starts with the verdict, puts problems first, and stays within its limit however large the run. */
export function renderRun(
  result: RunResult,
  limit = result.verdict === 'verified' ? VERIFIED_LIMIT : RESULT_LIMIT,
): string {
  if (result.page !== undefined) return renderPage(result, result.page);
  const [top, bottom] = [headline(result), footer(result)];
  const sections = sectionsOf(result, limit);
  const whole = joinSections(sections);
  const room = limit - MARGIN - top.length - bottom.length;
  if (whole.length <= room) return present([top, whole, bottom]).join('\n');
  const rest = `Shortened. For all of it: dsh_status with page 1, or "dsh-foreman status ${result.run_id} --page 1".`;
  return [top, fitSections(sections, room - rest.length), rest, bottom].join('\n');
}
