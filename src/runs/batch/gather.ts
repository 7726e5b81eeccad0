// The part of a batch's life that stands where a plain run's first message does.
import type { RunContext } from '../context.ts';
import { setUpCopy } from '../isolation/setup.ts';
import { projectOf, type Ending, type Run } from '../run.ts';
import { closeSpan } from '../spans.ts';
import { requirementsOf } from '../verdict.ts';
import { prepare } from '../work.ts';
import type { Batch, BatchTask } from './batch.ts';
import { Crew } from './crew.ts';
import { mergeTask } from './merge-task.ts';
import { doneAsAsked, overview } from './messages.ts';

const COMPLETED: Ending = { state: 'completed', reason: 'completed' };

function noResult({ tasks }: Batch): Ending {
  const [first] = tasks;
  const cause = first?.error ?? first?.progress?.problem;
  return { state: 'failed', reason: 'failed', error: `No task gave a result. ${first?.id}: ${cause}` };
}

/** Resolves to an ending, or to undefined when there is a merged whole to measure. */
export async function gather(context: RunContext, batch: Batch): Promise<Ending | undefined> {
  const { run, copies, signal } = context;
  batch.start ??= run.copy ? copies.get(run.copy).source : await copies.picture(projectOf(run), signal);
  run.state = run.ask ? 'waiting' : 'running';
  context.save();
  const crew = new Crew(context, batch);
  try {
    await crew.begin();
    return await (batch.kind === 'batch' ? mergeAll : chooseBest)(context, batch, crew);
  } finally {
    await crew.dismiss();
  }
}

const wasFoundDone = (run: Run | undefined): boolean =>
  run?.evidence.review?.outcome === 'done' && requirementsOf(run).every(({ status }) => status === 'met');

async function mergeAll(context: RunContext, batch: Batch, crew: Crew): Promise<Ending | undefined> {
  const { run } = context;
  if (run.stage === 'preparing') {
    if (batch.model) await context.host.call('selectModel', { sessionId: run.sessionId, model: batch.model });
    await prepare(context);
  }
  // No tool of this session writes what we merge, yet it is no person's edit.
  if (run.openSpan) run.openSpan.blind = true;
  for (;;) {
    const inHand = crew.tasksThat('finished').find(({ conflict }) => conflict);
    const { task, ending } = await crew.next((candidate) => candidate === (inHand ?? candidate));
    const result = task && crew.runOf(task);
    if (ending) return ending;
    if (!result) break;
    const failure = await mergeTask(context, batch, task, result);
    if (failure) return failure;
  }
  const merged = crew.tasksThat('merged');
  if (merged.length === 0) {
    return batch.tasks.some(({ progress }) => progress?.verdict === 'rejected') ? COMPLETED : noResult(batch);
  }

  const asked = merged.flatMap((task) => crew.runOf(task)?.task ?? []);
  const together = (own: string[], theirs: string[]) => [...new Set([...own, ...theirs])];
  run.task.message = overview(merged);
  run.task.requirements = together(
    run.task.requirements,
    asked.flatMap(({ requirements }) => requirements),
  );
  // A reviewer who is given requirements judges nothing else, so a task without any would go unexamined.
  if (run.task.review !== false && run.task.requirements.length > 0) {
    const unexamined = merged.filter(
      (task) => !wasFoundDone(crew.runOf(task)) && !task.request.requirements?.length,
    );
    run.task.requirements = together(run.task.requirements, unexamined.map(doneAsAsked));
  }
  if (!batch.hasOwnChecks)
    run.task.checks = together(
      run.task.checks,
      asked.flatMap(({ checks }) => checks),
    );
  run.prompts = run.prompts.filter(({ sent }) => sent);
  await closeSpan(context);
  // The tasks may have changed the dependencies.
  await setUpCopy(context, { again: true });
  await context.watch();
  Object.assign(run, { stage: 'measuring', turnsMeasured: context.tally.turns } satisfies Partial<Run>);
  batch.gathered = true;
  return undefined;
}

/** Higher is better, first by the checks. */
function merit(attempt: Run): number[] {
  const { checks, flags, changes } = attempt.evidence;
  return [
    checks.filter(({ passed }) => passed).length,
    -checks.flatMap(({ new_failures = [], old_failures = [] }) => [...new_failures, ...old_failures]).length,
    -flags.filter(({ closed }) => closed === undefined).length,
    -requirementsOf(attempt).filter(({ status }) => status !== 'met').length,
    Math.sign(changes.length),
  ];
}

function byMerit(a: Run, b: Run): number {
  const theirs = merit(b);
  return (
    merit(a)
      .map((value, index) => (theirs[index] ?? 0) - value)
      .find(Boolean) ?? 0
  );
}

async function chooseBest(context: RunContext, batch: Batch, crew: Crew): Promise<Ending> {
  const { run, copies } = context;
  const isVerified = ({ progress }: BatchTask) => progress?.verdict === 'verified';
  const { task: winner, ending } = await crew.next(isVerified);
  if (ending) return ending;
  const [best] = (winner ? [winner] : batch.tasks)
    .flatMap((task) => crew.runOf(task) ?? [])
    .filter(({ state }) => state === 'completed')
    .sort(byMerit);
  if (!best?.copy) return noResult(batch);
  batch.chosen = batch.tasks.find(({ runId }) => runId === best.id)?.id;
  const { copy, evidence, spans, goal, model } = best;
  Object.assign(run, { copy, evidence, spans, goal, model } satisfies Partial<Run>);
  run.transcript = { ...best.transcript, tokensByModel: {} };
  copies.enlist(run, copy);
  return COMPLETED;
}
