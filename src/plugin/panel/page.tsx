import { useEffect, useRef, type KeyboardEvent } from 'react';
import { call, live } from './api.ts';
import { DoubaoTab } from './doubao/tab.tsx';
import { useWords } from './language.ts';
import { place, TABS } from './navigation.ts';
import { RunsTab } from './runs/tab.tsx';
import { StatusTab } from './status/tab.tsx';
import { Action, Loaded } from './ui.tsx';

export function Page() {
  const words = useWords();
  const { tab } = place.use();
  const { overview, stopped, error } = live.use();
  const selectedTab = useRef<HTMLButtonElement>(null);
  useEffect(() => selectedTab.current?.focus(), [tab]);

  const moveByArrow = ({ key }: KeyboardEvent): void => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (step) place.set({ tab: TABS.at((TABS.indexOf(tab) + step) % TABS.length) ?? tab });
  };
  return (
    <div className="dshf dshf-page">
      <header className="dshf-head">
        <h1>{words.name}</h1>
        <div role="tablist" aria-label={words.name} onKeyDown={moveByArrow}>
          {TABS.map((name) => (
            <button
              key={name}
              ref={name === tab ? selectedTab : undefined}
              role="tab"
              aria-selected={name === tab}
              tabIndex={name === tab ? 0 : -1}
              onClick={() => place.set({ tab: name })}
            >
              {words.tabs[name]}
            </button>
          ))}
        </div>
      </header>
      <div className="dshf-body" role="tabpanel" aria-label={words.tabs[tab]}>
        {tab === 'status' ? (
          <StatusTab />
        ) : stopped ? (
          <div className="dshf-empty">
            <h2>{words.stopped}</h2>
            <Action label={words.start} look="primary" run={() => call('start', {})} />
          </div>
        ) : (
          <Loaded from={{ value: overview, error }}>
            {(now) => (tab === 'runs' ? <RunsTab overview={now} /> : <DoubaoTab overview={now} />)}
          </Loaded>
        )}
      </div>
    </div>
  );
}
