import { useState } from 'react';
import type { Item } from '../../../overview/types.ts';
import type { RunResult } from '../../../runs/result.ts';
import { call } from '../api.ts';
import { useWords } from '../language.ts';
import { Loaded, Pill, Problem, Section, useLoaded } from '../ui.tsx';
import { Changes } from './changes.tsx';
import { Checks, Flags, Requirements } from './evidence.tsx';
import { RunActions } from './run-actions.tsx';

function Asking({ run: { question, approval } }: { run: RunResult }) {
  const { run: words } = useWords();
  const asked =
    question?.questions.map((each) => each.question) ?? (approval && [approval.reason ?? approval.tool]);
  return asked && <p className="dshf-callout">{[words.needsAnswer, ...asked].join('\n')}</p>;
}

function BatchTasks({ tasks }: { tasks: NonNullable<RunResult['runs']> }) {
  const { run: words } = useWords();
  return (
    <Section title={words.tasks}>
      <ul className="dshf-card">
        {tasks.map(({ id, problem, merged, chosen }) => (
          <li key={id} className="dshf-row">
            <span className="dshf-fill">
              {id}
              <small>{problem}</small>
            </span>
            <Pill tone={merged || chosen ? 'good' : 'idle'}>
              {chosen ? words.chosen : merged ? words.merged : words.notMerged}
            </Pill>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Evidence({ run }: { run: RunResult }) {
  const { run: words } = useWords();
  const { run_id, evidence, verdict_reasons, state, final_text } = run;
  const hasEnded = run.ended_at !== null;
  return (
    <>
      <Asking run={run} />
      <Problem text={run.error ?? run.isolation?.apply_error} />
      {state === 'completed' && verdict_reasons.length > 0 && (
        <p className="dshf-callout">{words.notVerified(verdict_reasons.join('; '))}</p>
      )}
      {run.runs && <BatchTasks tasks={run.runs} />}
      <Flags flags={evidence.flags} />
      {hasEnded && <Changes title={words.changes} runId={run_id} changes={evidence.changes} />}
      {hasEnded && evidence.person_changes && (
        <Changes title={words.personChanges} runId={run_id} changes={evidence.person_changes} />
      )}
      <Checks checks={evidence.checks} />
      <Requirements requirements={evidence.requirements} />
      {final_text && (
        <Section title={words.claim} aside={<span className="dshf-facts">{words.claimHint}</span>}>
          <p className="dshf-text">{final_text}</p>
        </Section>
      )}
    </>
  );
}

export function RunDetail({ item }: { item: Item }) {
  const [reloads, setReloads] = useState(0);
  return (
    <Loaded
      from={useLoaded(JSON.stringify([item, reloads]), () =>
        call('dsh_status', { run_id: item.id, tail: 0 }),
      )}
    >
      {(run) => (
        <>
          <RunActions run={run} reload={() => setReloads((count) => count + 1)} />
          <Evidence run={run} />
        </>
      )}
    </Loaded>
  );
}
