import { citationFault, projectPath, type Citable } from '../evidence/citations.ts';
import type { SnapshotId } from '../evidence/types.ts';
import { formatDuration } from '../shared/duration.ts';
import { codeOf, messageOf } from '../shared/errors.ts';
import { clip, oneLine } from '../shared/text.ts';
import type { RunContext } from './context.ts';
import {
  reviewAnswer,
  reviewPrompt,
  reviewSchema,
  type ReviewAnswer,
  type ReviewSubject,
} from './review-prompt.ts';
import type { Citation, Requirement, Review } from './run.ts';

const MAX_FLAGS_REVIEWED = 100;

type Row = ReviewAnswer['requirements'][number];

/** A requirement as it will be reported, and what the reviewer got wrong about it. */
interface Judged {
  requirement: Requirement;
  fault?: string;
}

async function ask(
  context: RunContext,
  prompt: string,
  signal: AbortSignal,
): Promise<ReviewAnswer | { cause: string }> {
  const { noProgressMs } = context.run.task;
  const silence = new AbortController();
  const timer = noProgressMs ? setTimeout(() => silence.abort(), noProgressMs) : undefined;
  const unsubscribe = context.changes.subscribe(() => timer?.refresh());
  try {
    const request = { sessionId: context.run.sessionId, prompt, schema: reviewSchema() };
    const { answer, failure } = await context.host.call(
      'review',
      request,
      AbortSignal.any([signal, silence.signal]),
    );
    return (
      reviewAnswer.safeParse(answer).data ?? {
        cause: clip(oneLine(failure ?? 'the reviewer gave no answer'), 300),
      }
    );
  } catch (error) {
    signal.throwIfAborted();
    if (codeOf(error) === 'disconnected') throw error;
    return {
      cause: silence.signal.aborted
        ? `the reviewer sent nothing for ${formatDuration(noProgressMs)}`
        : messageOf(error),
    };
  } finally {
    clearTimeout(timer);
    unsubscribe();
  }
}

function citationOf({ path, line, quote, change, check }: Row, folder: string): Citation | null {
  if (path && quote) return { path: projectPath(folder, path), line: line ?? 0, quote };
  if (change) return { change: projectPath(folder, change) };
  return check ? { check } : null;
}

async function judge(text: string, row: Row | undefined, known: Citable): Promise<Judged> {
  const unclear = (fault: string): Judged => ({
    requirement: { text, status: 'unclear', citation: null, reason: fault },
    fault,
  });
  if (!row) return unclear('the reviewer left it out');
  const citation = citationOf(row, known.folder);
  const met = row.status === 'met';
  // What is missing cannot be quoted, so only "met" must cite something.
  const fault = citation ? await citationFault(citation, met, known) : met && 'the reviewer cited nothing';
  return fault ? unclear(fault) : { requirement: { text, status: row.status, citation, reason: row.reason } };
}

const judgeAll = (texts: string[], rows: Row[], known: Citable) =>
  Promise.all(
    texts.map((text, index) =>
      judge(
        text,
        rows.find(({ number }) => number === index + 1),
        known,
      ),
    ),
  );

/** Has the work reviewed, checks what the reviewer cites, and closes the flags that it finds justified. */
export async function review(context: RunContext, after: SnapshotId, signal: AbortSignal): Promise<Review> {
  const { run, snapshots } = context;
  const { task, evidence } = run;
  const changes = [...evidence.changes, ...evidence.personChanges];
  // The scope is the caller's own boundary, which no model may move.
  const flags = evidence.flags.filter(({ kind }) => kind !== 'out_of_scope').slice(0, MAX_FLAGS_REVIEWED);
  const known: Citable = { folder: run.cwd, files: snapshots.view(after), changes, checks: evidence.checks };
  const promptFor = (subject: Omit<ReviewSubject, 'changes'>) =>
    reviewPrompt(run, { ...subject, changes }, snapshots);

  context.report('independent review');
  const answer = await ask(context, await promptFor({ requirements: task.requirements, flags }), signal);
  if ('cause' in answer) return { outcome: 'could_not_run', cause: answer.cause };
  if (answer.requirements.length === 0)
    return { outcome: 'could_not_run', cause: 'the reviewer judged no requirement' };
  for (const { number, justified, reason } of answer.flags ?? []) {
    const flag = flags[number - 1];
    if (flag && justified) flag.closed = clip(oneLine(reason), 300) || 'justified';
  }

  const judged =
    task.requirements.length > 0
      ? await judgeAll(task.requirements, answer.requirements, known)
      : await Promise.all(answer.requirements.map((row) => judge(row.text, row, known)));
  const faulty = judged.filter(({ fault }) => fault !== undefined);
  if (faulty.length > 0) {
    const texts = faulty.map(({ requirement }) => requirement.text);
    const faults = faulty.map(({ fault }, index) => `${index + 1}. ${fault}`).join('\n');
    const prompt = `${await promptFor({ requirements: texts, flags: [] })}\n\nAn earlier answer on these requirements was refused. Read the files before you cite them.\n${faults}`;
    const second = await ask(context, prompt, signal);
    const rejudged = 'cause' in second ? [] : await judgeAll(texts, second.requirements, known);
    for (const [index, entry] of faulty.entries())
      entry.requirement = rejudged[index]?.requirement ?? entry.requirement;
  }
  return { outcome: 'done', requirements: judged.map(({ requirement }) => requirement) };
}
