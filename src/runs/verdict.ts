import { plural } from '../shared/text.ts';
import { batchDoubts } from './batch/batch.ts';
import type { Requirement, Run } from './run.ts';

export type Verdict = 'verified' | 'rejected' | 'unverified';

export const requirementsOf = ({ evidence: { review } }: Run): Requirement[] =>
  review?.outcome === 'done' ? review.requirements : [];

function reasonsToReject(run: Run): string[] {
  const failed = run.evidence.checks.filter(({ outcome, chosen }) => outcome === 'failed' && !chosen).length;
  const unmet = requirementsOf(run).filter(({ status }) => status === 'unmet').length;
  const nothingMerged = run.batch?.kind === 'batch' && !run.batch.tasks.some(({ merged }) => merged);
  return [
    nothingMerged && 'no task could be merged',
    failed > 0 && `${plural(failed, 'check')} failed`,
    unmet > 0 && `${plural(unmet, 'requirement')} unmet`,
  ].filter((reason) => reason !== false);
}

function reasonsToDoubt(run: Run): string[] {
  const { checks, flags, review } = run.evidence;
  const open = flags.filter(({ closed }) => closed === undefined).length;
  const unclear = requirementsOf(run).filter(({ status }) => status === 'unclear').length;
  return [
    ...batchDoubts(run),
    checks.length === 0 && 'no check ran',
    checks.some(({ outcome }) => outcome === 'could_not_run') && 'a check could not run',
    checks.some(({ outcome }) => outcome === 'failed') && 'a check that we chose fails',
    open > 0 && `${plural(open, 'flag')} open`,
    review?.outcome === 'could_not_run' && 'the review could not run',
    review === undefined && run.task.review !== false && 'nothing changed, so nothing was reviewed',
    unclear > 0 && `${plural(unclear, 'requirement')} unclear`,
    run.goal !== undefined && run.goal.phase !== 'complete' && `the goal is ${run.goal.phase}`,
  ].filter((reason) => reason !== false);
}

/** Whether to trust an ended run, and why not. It reads only what we measured: never the worker's words. */
export function verdictOf(run: Run): { verdict: Verdict; reasons: string[] } {
  if (run.state !== 'completed')
    return {
      verdict: 'unverified',
      reasons: [`the run ${run.state === 'failed' ? 'failed' : `was ${run.state}`}`],
    };
  const rejections = reasonsToReject(run);
  if (rejections.length > 0) return { verdict: 'rejected', reasons: rejections };
  const doubts = reasonsToDoubt(run);
  return { verdict: doubts.length > 0 ? 'unverified' : 'verified', reasons: doubts };
}

/** Whether an unverified run has something that a person must look at. */
export const needsAPerson = (run: Run): boolean =>
  batchDoubts(run).length > 0 ||
  run.evidence.flags.some(({ closed }) => closed === undefined) ||
  run.evidence.checks.some(({ passed }) => !passed);
