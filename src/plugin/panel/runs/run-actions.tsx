import type { RunResult } from '../../../runs/result.ts';
import { call, live } from '../api.ts';
import { useWords } from '../language.ts';
import { openSession } from '../navigation.ts';
import { Action } from '../ui.tsx';
import { filesOf } from './changes.tsx';

/** A session can be shown only by the Harness that holds it. */
function OpenSession({ run: { backend, session_id } }: { run: RunResult }) {
  const { actions } = useWords();
  if (backend === live.use().backend)
    return <Action label={actions.open} run={async () => openSession(session_id)} />;
  const openWindowless = async () => window.open((await call('window_url', {})).url, '_blank', 'noopener');
  return backend === 'headless' && <Action label={actions.openWindowless} run={openWindowless} />;
}

export function RunActions({ run, reload }: { run: RunResult; reload: () => void }) {
  const { actions, questions, run: words } = useWords();
  const { run_id, isolation, reverted } = run;
  const isReverted = reverted === 'all';
  const hasEnded = run.ended_at !== null;
  const hasChanges = hasEnded && filesOf(run.evidence.changes).length > 0;
  // A batch applies its tasks' work itself.
  const isOwnWork = hasEnded && run.batch_run === undefined;
  const awaitsApply = isOwnWork && !!isolation?.copy && !isolation.applied;
  const whereabouts =
    isolation && (isolation.applied ? 'applied' : isolation.copy ? 'unapplied' : 'discarded');
  const note = isReverted ? 'reverted' : reverted ? 'partlyReverted' : isOwnWork && whereabouts;
  return (
    <div className="dshf-actions">
      <OpenSession run={run} />
      {!hasEnded && (
        <Action
          label={actions.cancel}
          question={questions.cancel}
          look="danger"
          run={() => call('dsh_cancel', { run_id })}
        />
      )}
      {awaitsApply && hasChanges && !isReverted && (
        <Action label={actions.apply} look="primary" run={() => call('dsh_apply', { run_id }).then(reload)} />
      )}
      {awaitsApply && (
        <Action
          label={actions.discard}
          question={questions.discard}
          look="danger"
          run={() => call('dsh_discard', { run_id }).then(reload)}
        />
      )}
      {isOwnWork && hasChanges && (isReverted || !isolation || isolation.applied) && (
        <Action
          label={isReverted ? actions.undo : actions.revert}
          question={isReverted ? undefined : questions.revert}
          run={() => call('dsh_revert', { run_id, undo: isReverted }).then(reload)}
        />
      )}
      <span className="dshf-facts" role="status">
        {note && words.workStates[note]}
      </span>
    </div>
  );
}
