import type { Item } from '../../../overview/types.ts';
import { call } from '../api.ts';
import { moment } from '../format.ts';
import { useWords } from '../language.ts';
import { Action, Loaded, Section, useLoaded } from '../ui.tsx';

/** A task of the queue, or a job that has only its reports. */
export function TaskDetail({ item }: { item: Item }) {
  const words = useWords();
  const isTask = item.kind === 'task';
  const detail = useLoaded(JSON.stringify(item), async () => ({
    task: isTask ? await call('task_show', { id: item.id }) : undefined,
    ...(await call('status_reports', { job: item.id })),
  }));
  const end = () =>
    isTask ? call('task_cancel', { id: item.id }) : call('status_report', { job: item.id, state: 'fail' });
  return (
    <Loaded from={detail}>
      {({ task, reports }) => (
        <>
          {item.endedAt === undefined && (
            <div className="dshf-actions">
              <Action
                label={words.actions.cancel}
                question={words.questions.cancelTask}
                look="danger"
                run={end}
              />
            </div>
          )}
          {task && (
            <Section
              title={words.task}
              aside={task.worker && <span className="dshf-facts">{words.claimedBy(task.worker)}</span>}
            >
              <p className="dshf-text">{task.task}</p>
            </Section>
          )}
          {task?.result && (
            <Section title={words.result}>
              <p className="dshf-text">{task.result}</p>
            </Section>
          )}
          {reports.length > 0 && (
            <Section title={words.reports}>
              <ul className="dshf-card">
                {reports.map(({ id, at, state, percent, step, message }) => (
                  <li key={id} className="dshf-row">
                    <span className="dshf-facts">{moment(at, words)}</span>
                    <span>
                      {[words.reportStates[state], percent !== undefined && `${percent}%`, step, message]
                        .filter(Boolean)
                        .join(' · ')}
                    </span>
                  </li>
                ))}
              </ul>
            </Section>
          )}
        </>
      )}
    </Loaded>
  );
}
