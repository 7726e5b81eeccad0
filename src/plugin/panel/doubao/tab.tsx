import { useState } from 'react';
import { APPS } from '../../../doubao/anchors.ts';
import type { DoubaoSettings } from '../../../doubao/settings.ts';
import type { Overview } from '../../../overview/types.ts';
import { messageOf } from '../../../shared/errors.ts';
import { call } from '../api.ts';
import { moment } from '../format.ts';
import { useWords } from '../language.ts';
import { Action, Pill, Problem, Section } from '../ui.tsx';
import { sample, takeSample } from './sample.ts';
import { DoubaoSummary } from './summary.tsx';

const SAMPLE_MINUTES = [0, 1, 5, 15] as const;
const TARGETS = ['personal', 'work'] as const;

function Settings({ settings }: { settings: DoubaoSettings }) {
  const { doubao: words } = useWords();
  const [error, setError] = useState<string>();
  const change = (changes: Partial<DoubaoSettings>): void =>
    void call('panel_doubao_settings', { ...settings, ...changes }).then(
      () => setError(undefined),
      (failure: unknown) => setError(messageOf(failure)),
    );
  return (
    <Section title={words.settings}>
      <div className="dshf-card">
        <label className="dshf-row">
          <span className="dshf-fill">{words.app}</span>
          <select
            value={settings.target}
            onChange={({ target }) => change({ target: TARGETS[target.selectedIndex] })}
          >
            {TARGETS.map((id) => (
              <option key={id} value={id}>
                {words.apps[id]}
              </option>
            ))}
          </select>
        </label>
        <label className="dshf-row">
          <span className="dshf-fill">{words.port}</span>
          <input
            type="number"
            defaultValue={settings.port}
            placeholder={String(APPS[settings.target].port)}
            onBlur={({ target }) => change({ port: target.value === '' ? undefined : target.valueAsNumber })}
          />
        </label>
        <label className="dshf-row">
          <span className="dshf-fill">
            {words.sampling}
            <small>{words.samplingHint}</small>
          </span>
          <select
            value={settings.sampleMinutes}
            onChange={({ target }) => change({ sampleMinutes: SAMPLE_MINUTES[target.selectedIndex] })}
          >
            {SAMPLE_MINUTES.map((minutes) => (
              <option key={minutes} value={minutes}>
                {words.every(minutes)}
              </option>
            ))}
          </select>
        </label>
      </div>
      <Problem text={error} />
    </Section>
  );
}

function Readings({ overview }: { overview: Overview }) {
  const all = useWords();
  const { doubao: words } = all;
  const { state, quota, models } = sample.use().value ?? {};
  const facts = quota?.ok
    ? [quota.plan, quota.resets !== null && words.resets(quota.resets), words.readAt(moment(quota.at, all))]
    : [];
  return (
    <>
      <Section title={words.now} aside={<Action label={words.read} run={() => takeSample(true)} />}>
        <div className="dshf-card">
          <DoubaoSummary {...overview} />
        </div>
        {facts.length > 0 && <span className="dshf-facts">{facts.filter(Boolean).join(' · ')}</span>}
        <Problem text={state?.error ?? (quota?.ok === false ? quota.error : undefined)} />
      </Section>
      {models?.ok && (
        <Section title={words.models}>
          <ul className="dshf-card">
            {models.items.map(({ name, note }) => (
              <li key={name} className="dshf-row">
                <span className="dshf-fill">
                  {name} <span className="dshf-facts">{note}</span>
                </span>
                {name === state?.model && <Pill tone="busy">{words.current}</Pill>}
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

export function DoubaoTab({ overview }: { overview: Overview }) {
  const { doubao: words, turnOn, turnOff } = useWords();
  const { enabled } = overview.doubao;
  return (
    <div className="dshf-column">
      <div className="dshf-card dshf-row">
        <span className="dshf-fill">
          {words.title}
          <small>{words.consent}</small>
        </span>
        <Action
          label={enabled ? turnOff : turnOn}
          look={enabled ? undefined : 'primary'}
          run={() => call('panel_doubao_settings', { ...overview.doubao, enabled: !enabled })}
        />
      </div>
      {enabled && <Readings overview={overview} />}
      <Settings settings={overview.doubao} />
    </div>
  );
}
