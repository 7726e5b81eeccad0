import { useState } from 'react';
import { live, notice } from './api.ts';
import { DoubaoInSidebar } from './doubao/summary.tsx';
import { useWords } from './language.ts';
import { openPanel } from './navigation.ts';
import { Dot, Pill } from './ui.tsx';

const SEEN_NOTICE = 'dsh-foreman:seen-notice';

const HardHat = () => (
  <svg
    width="16"
    height="16"
    viewBox="0 0 16 16"
    fill="none"
    stroke="currentColor"
    strokeLinejoin="round"
    aria-hidden
  >
    <path
      d="M2.5 10.5a5.5 5.5 0 0 1 3.75-5.2m3.5 0a5.5 5.5 0 0 1 3.75 5.2M6.25 8V3.25h3.5V8"
      strokeLinecap="round"
    />
    <rect x="1" y="10.5" width="14" height="2.5" rx="1" />
  </svg>
);

/** What the plugin did by itself when Harness started. */
function InstallNotice() {
  const words = useWords();
  const news = notice.use();
  const [seen, setSeen] = useState(() => localStorage.getItem(SEEN_NOTICE));
  if (!news || news.at === seen) return null;
  const dismiss = (): void => {
    localStorage.setItem(SEEN_NOTICE, news.at);
    setSeen(news.at);
  };
  return (
    <div className="dshf-notice" role="status">
      <p>
        {news.outcome === 'registered' ? words.notice.registered(news.clients) : words.notice[news.outcome]}
      </p>
      {news.outcome === 'failed' &&
        news.problems.map((problem) => (
          <p key={problem} className="dshf-muted">
            {problem}
          </p>
        ))}
      <button className="dshf-button" onClick={dismiss}>
        {words.notice.dismiss}
      </button>
    </div>
  );
}

export function Badge({ wide }: { wide: boolean }) {
  const words = useWords();
  const { overview } = live.use();
  const open = overview?.items.filter(({ endedAt, kind }) => endedAt === undefined && kind !== 'batch') ?? [];
  const waiting = open.filter(({ stage }) => stage === 'waiting');
  const running = open.filter(({ stage }) => !['waiting', 'pending', 'queued'].includes(stage));
  const counts = [
    { items: running, text: words.running(running.length), tone: 'busy' as const },
    { items: waiting, text: words.needYou(waiting.length), tone: 'warn' as const },
  ].filter(({ items }) => items.length > 0);
  const label = [words.name, ...counts.map(({ text }) => text)].join(', ');
  const urgent = counts.at(-1);
  return (
    <div className="dshf dshf-sidebar" data-wide={wide}>
      {wide && <InstallNotice />}
      {overview?.doubao.enabled && <DoubaoInSidebar overview={overview} wide={wide} />}
      <button
        className="dshf-badge"
        aria-label={label}
        title={label}
        onClick={() => openPanel({ tab: 'runs', itemId: waiting[0]?.id })}
      >
        <HardHat />
        {wide && <span className="dshf-grow">{words.name}</span>}
        {wide
          ? counts.map(({ items, text, tone }) => (
              <Pill key={tone} tone={tone}>
                {tone === urgent?.tone ? text : `▸ ${items.length}`}
              </Pill>
            ))
          : urgent && <Dot tone={urgent.tone} />}
      </button>
    </div>
  );
}
