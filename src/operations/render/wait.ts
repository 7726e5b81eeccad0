import type { SeveralResults, WaitOutput } from '../../runs/delegation.ts';
import type { SessionReport } from '../../runs/follow.ts';
import { clip, oneLine, plural } from '../../shared/text.ts';
import { fitSections } from './budget.ts';
import { renderRun, RESULT_LIMIT } from './run.ts';

const RESULTS_IN_FULL = 4;
const LISTS_BUDGET = 1500;

function renderSeveral({ ended, still_running }: SeveralResults): string {
  const shown = ended.slice(0, RESULTS_IN_FULL);
  const lists = fitSections(
    [
      {
        heading: 'Also ended (see dsh_status):',
        items: ended
          .slice(RESULTS_IN_FULL)
          .map(({ run_id, verdict, state }) => `  ${run_id} ${verdict ?? state}`),
      },
      { heading: 'still running:', items: still_running.map((id) => `  ${id}`) },
    ],
    LISTS_BUDGET,
  );
  const share = Math.floor((RESULT_LIMIT - lists.length) / shown.length);
  const results = shown.map((result) =>
    renderRun(result).length < share ? renderRun(result) : renderRun(result, share),
  );
  return [...results, lists].filter(Boolean).join('\n\n');
}

function renderSession({
  session_id,
  busy,
  goal,
  messages,
  cursor,
  follow_command,
  run,
}: SessionReport): string {
  const top = `${busy ? 'still running' : 'idle'}: session ${session_id}${goal ? `; goal ${goal.phase} after ${plural(goal.rounds, 'round')}` : ''}`;
  const said = messages.map(
    ({ role, text, tools }) => `  ${role}: ${oneLine(clip(text, 1000)) || `(${tools?.join(', ')})`}`,
  );
  const bottom = busy ? `Go on with cursor ${cursor}: ${follow_command}` : `Cursor: ${cursor}`;
  const result = run ? renderRun(run, RESULT_LIMIT / 2) : '';
  const body = fitSections(
    [{ heading: 'Newest first:', items: said.toReversed() }],
    RESULT_LIMIT - result.length - top.length - bottom.length - 10,
  );
  return [result, top, body, bottom].filter(Boolean).join('\n');
}

export function renderWait(output: WaitOutput): string {
  if ('ended' in output) return renderSeveral(output);
  return 'cursor' in output ? renderSession(output) : renderRun(output);
}
