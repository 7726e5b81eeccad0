import type { RunResult } from '../../runs/result.ts';
import { oneLine, plural } from '../../shared/text.ts';
import type { Section } from './budget.ts';

type TaskResult = NonNullable<RunResult['runs']>[number];

function taskLine({
  id,
  run_id,
  session_id,
  state,
  verdict,
  problem,
  files,
  merged,
  conflicts,
  chosen,
  asking,
}: TaskResult) {
  const facts = [
    state === 'completed' ? verdict : state,
    asking && 'asks the question',
    chosen && 'chosen',
    files > 0 && plural(files, 'file'),
    merged && (conflicts ? `merged after a conflict in ${oneLine(conflicts.join(', '))}` : 'merged'),
    // A running task is steered through its session; an ended one is looked into by its run.
    !merged && (verdict ? run_id : session_id),
    merged && (verdict !== 'verified' || files === 0) && run_id,
  ];
  return `  ${id}: ${facts.filter(Boolean).join(', ')}${problem ? ` (${problem})` : ''}`;
}

/** A line a task, with those that need attention first. */
export function taskSection({ runs = [] }: RunResult): Section {
  const isFine = ({ merged, verdict }: TaskResult) => Number(merged) + Number(verdict === 'verified');
  return { heading: 'Tasks:', items: runs.toSorted((a, b) => isFine(a) - isFine(b)).map(taskLine) };
}

/** A follow-up that changes nothing may still have its session's earlier work in the copy. */
function leftCopyUntouched({ evidence: { changes, person_changes }, workspace, remote }: RunResult): boolean {
  const { created, modified, deleted, renamed } = changes;
  const isFirstInCopy = (workspace ?? remote) !== undefined;
  return (
    isFirstInCopy &&
    !person_changes &&
    [created, modified, deleted, renamed].every((list) => list.length === 0)
  );
}

/** Where the changes are, which a reader must know before anything else. */
export function isolationSection(result: RunResult): Section {
  const { isolation, reverted, run_id } = result;
  if (reverted) {
    const what =
      reverted === 'all' ? 'Reverted: these changes are' : 'Partly reverted: some of these changes are';
    return { items: [`${what} no longer in your folder. To undo: dsh-foreman revert ${run_id} --undo`] };
  }
  if (!isolation || (!isolation.apply_error && leftCopyUntouched(result))) return { items: [] };
  const { applied, copy, apply_error } = isolation;
  if (applied) return { items: ['Applied to your folder.'] };
  if (copy === null) return { items: ['It worked in a copy, which has been merged or discarded.'] };
  const next = `Use dsh_diff, dsh_apply or dsh_discard (or "dsh-foreman apply ${run_id}").`;
  return { items: [apply_error ? oneLine(apply_error) : `Not applied: the work is in ${copy}. ${next}`] };
}
