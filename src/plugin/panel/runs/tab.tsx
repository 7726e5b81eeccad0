import { useEffect, useRef, type KeyboardEvent } from 'react';
import type { Item, Overview } from '../../../overview/types.ts';
import { compact, elapsed, moment, senderName, standing, useNow } from '../format.ts';
import { useWords } from '../language.ts';
import { place } from '../navigation.ts';
import { Bar, Pill, Problem } from '../ui.tsx';
import { RunDetail } from './run-detail.tsx';
import { TaskDetail } from './task-detail.tsx';

function Standing({ item }: { item: Item }) {
  const { text, tone } = standing(item, useWords());
  return <Pill tone={tone}>{text}</Pill>;
}

function Facts({ item, whole }: { item: Item; whole?: boolean }) {
  const { kind, sender, project, startedAt, endedAt, tokens, repairRounds } = item;
  const words = useWords();
  const now = useNow(endedAt === undefined);
  const facts = [
    kind !== 'run' && words.kinds[kind],
    sender && senderName(sender, words),
    whole && project,
    moment(startedAt, words),
    elapsed((endedAt ?? now) - startedAt, words),
    tokens && words.tokens(compact(tokens, words)),
    whole && repairRounds && words.repairs(repairRounds),
  ];
  return <span className="dshf-facts">{facts.filter(Boolean).join(' · ')}</span>;
}

function Row({ item, selected }: { item: Item; selected: boolean }) {
  const percent = item.endedAt === undefined ? item.report?.percent : undefined;
  return (
    <li>
      <button
        className="dshf-item"
        data-child={item.parent !== undefined}
        aria-current={selected}
        onClick={() => place.set({ tab: 'runs', itemId: item.id })}
      >
        <span className="dshf-line">
          <span className="dshf-grow">{item.title}</span>
          <Standing item={item} />
        </span>
        <Facts item={item} />
        {percent !== undefined && <Bar label={item.title} percent={percent} tone="busy" />}
      </button>
    </li>
  );
}

/** Each batch is followed by its runs. */
function nested(items: Item[]): Item[] {
  const ids = new Set(items.map(({ id }) => id));
  const children = Map.groupBy(items.toReversed(), ({ parent }) => parent);
  return items
    .filter(({ parent }) => parent === undefined || !ids.has(parent))
    .flatMap((item) => [item, ...(children.get(item.id) ?? [])]);
}

function moveByArrow(event: KeyboardEvent): void {
  const row = document.activeElement?.closest('li');
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector('button')?.focus();
}

export function RunsTab({ overview: { items, queueError } }: { overview: Overview }) {
  const words = useWords();
  const { itemId } = place.use();
  const chosen = items.find(({ id }) => id === itemId);
  const shown = chosen ?? items[0];
  const split = useRef<HTMLDivElement>(null);
  // A narrow panel shows one side at a time, so the focus follows to the side that is left.
  useEffect(() => {
    if (document.activeElement !== document.body && document.activeElement?.checkVisibility()) return;
    split.current?.querySelector<HTMLElement>(chosen ? '.dshf-back' : '.dshf-item')?.focus();
  }, [chosen?.id]);

  if (!shown) {
    return (
      <div className="dshf-empty">
        <h2>{words.nothingYet}</h2>
        <p className="dshf-muted">{words.howToStart}</p>
        <Problem text={queueError} />
      </div>
    );
  }
  return (
    <div ref={split} className="dshf-split" data-chosen={chosen !== undefined}>
      <div className="dshf-list">
        <Problem text={queueError} />
        <ul aria-label={words.tabs.runs} onKeyDown={moveByArrow}>
          {nested(items).map((item) => (
            <Row key={item.id} item={item} selected={item === shown} />
          ))}
        </ul>
      </div>
      <article key={shown.id} className="dshf-detail" aria-label={shown.title}>
        <button className="dshf-button dshf-back" onClick={() => place.set({ tab: 'runs' })}>
          {words.back}
        </button>
        <header>
          <div className="dshf-line">
            <h2>{shown.title}</h2>
            <Standing item={shown} />
          </div>
          <Facts item={shown} whole />
        </header>
        {shown.kind === 'run' || shown.kind === 'batch' ? (
          <RunDetail item={shown} />
        ) : (
          <TaskDetail item={shown} />
        )}
      </article>
    </div>
  );
}
