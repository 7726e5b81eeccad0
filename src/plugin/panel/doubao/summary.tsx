import { WORDS } from '../../../doubao/anchors.ts';
import type { Quota } from '../../../doubao/quota.ts';
import type { DoubaoSample } from '../../../doubao/watch.ts';
import type { Item, Overview } from '../../../overview/types.ts';
import { call } from '../api.ts';
import { standing } from '../format.ts';
import { useWords } from '../language.ts';
import { openPanel } from '../navigation.ts';
import { Action, Bar, Dot, type Tone } from '../ui.tsx';
import { sample, takeSample, useSampling } from './sample.ts';

const quotaTone = (percent: number): Tone => (percent >= 95 ? 'bad' : percent >= 80 ? 'warn' : 'good');

function noteOf({ state, models }: DoubaoSample): string | undefined {
  return (models?.ok && models.items.find(({ name }) => name === state.model)?.note) || undefined;
}

function runtimeTone(now: DoubaoSample | undefined): Tone {
  if (!now?.state.connected || now.state.mode === 'unknown') return 'idle';
  return now.state.mode === 'chat' || WORDS.retiring.test(noteOf(now) ?? '') ? 'warn' : 'good';
}

function Runtime({ now }: { now: DoubaoSample }) {
  const { doubao: words } = useWords();
  const { connected, mode, model, usage } = now.state;
  const facts = [words.modes[mode], model, noteOf(now), usage && words.context(usage.percent)];
  const switchToWork = async (): Promise<void> => {
    const result = await call('panel_doubao_work_mode', {});
    await takeSample(false);
    if (!result.ok) throw new Error(result.error);
  };
  return (
    <div className="dshf-line dshf-wrap">
      <Dot tone={runtimeTone(now)} />
      <span className="dshf-fill">{connected ? facts.filter(Boolean).join(' · ') : words.notConnected}</span>
      {mode === 'chat' && <Action label={words.switchToWork} run={switchToWork} />}
    </div>
  );
}

function Progress({ item }: { item: Item }) {
  const { text, tone } = standing(item, useWords());
  const percent = item.report?.percent;
  return (
    <div>
      <div className="dshf-line">
        <Dot tone={tone} />
        <span className="dshf-grow">{[text, item.report?.note].filter(Boolean).join(' · ')}</span>
      </div>
      {percent !== undefined && <Bar label={item.title} percent={percent} tone={tone} />}
    </div>
  );
}

function QuotaBars({ quota }: { quota: Quota }) {
  const { doubao: words } = useWords();
  const windows = quota.degraded ? [{ ...quota, short: '5h' as const, resetText: null }] : quota.windows;
  return windows.map(({ short, usedText, usedPercent, resetText }) => (
    <div key={short}>
      <div className="dshf-line">
        <span className="dshf-grow">{words.windows[short]}</span>
        {resetText && <span className="dshf-facts dshf-reset">{resetText}</span>}
        <span>{usedText ?? words.unread}</span>
      </div>
      {usedPercent !== null && (
        <Bar label={words.windows[short]} percent={usedPercent} tone={quotaTone(usedPercent)} />
      )}
    </div>
  ));
}

/** The newest job, the mode and model, and the quota. */
export function DoubaoSummary({ items, doubao }: Overview) {
  const { doubao: words, loading } = useWords();
  const { value: now, error } = sample.use();
  const [job] = items
    .filter(({ report }) => report)
    .toSorted((a, b) => (b.report?.at ?? 0) - (a.report?.at ?? 0));
  return (
    <div className="dshf-doubao" onPointerEnter={() => doubao.sampleMinutes === 0 && void takeSample(true)}>
      {job && <Progress item={job} />}
      {now ? <Runtime now={now} /> : <span className="dshf-muted">{error ?? loading}</span>}
      {now?.quota &&
        (now.quota.ok ? (
          <QuotaBars quota={now.quota} />
        ) : (
          <span className="dshf-muted">{words.quotaUnread}</span>
        ))}
    </div>
  );
}

export function DoubaoInSidebar({ overview, wide }: { overview: Overview; wide: boolean }) {
  const { tabs } = useWords();
  const { value } = sample.use();
  useSampling(overview.doubao);
  if (wide) return <DoubaoSummary {...overview} />;
  return (
    <button
      className="dshf-badge"
      aria-label={tabs.doubao}
      title={tabs.doubao}
      onClick={() => openPanel({ tab: 'doubao' })}
    >
      <span aria-hidden>豆</span>
      <Dot tone={runtimeTone(value)} />
    </button>
  );
}
