import type { Item } from '../../../overview/types.ts';
import { call } from '../api.ts';
import { useWords } from '../language.ts';
import { openSession } from '../navigation.ts';
import { Action, Loaded, Problem, Section, useLoaded } from '../ui.tsx';
import { Checks, Flags, Requirements } from './evidence.tsx';

export function RunDetail({ item }: { item: Item }) {
  const words = useWords();
  const run_id = item.id;
  const detail = useLoaded(JSON.stringify(item), () => call('dsh_status', { run_id }));
  return (
    <Loaded from={detail}>
      {({ session_id, evidence, error, final_text }) => (
        <>
          <div className="dshf-actions">
            <Action label={words.actions.open} run={async () => openSession(session_id)} />
            {item.endedAt === undefined && (
              <Action
                label={words.actions.cancel}
                question={words.questions.cancel}
                look="danger"
                run={() => call('dsh_cancel', { run_id })}
              />
            )}
          </div>
          <Problem text={error ?? undefined} />
          <Flags flags={evidence.flags} />
          <Checks checks={evidence.checks} repairRounds={evidence.repair_rounds} />
          <Requirements requirements={evidence.requirements} />
          {final_text && (
            <Section
              title={words.run.claim}
              aside={<span className="dshf-facts">{words.run.claimHint}</span>}
            >
              <p className="dshf-text">{final_text}</p>
            </Section>
          )}
        </>
      )}
    </Loaded>
  );
}
