import { useState } from 'react';
import type { SetupReport } from '../../../operations/setup.ts';
import { SETUP_CHOICES } from '../../panel-protocol.ts';
import { call } from '../api.ts';
import { useWords } from '../language.ts';
import { Action, Loaded, Pill, Section, useLoaded } from '../ui.tsx';
import { UsageChart } from './usage-chart.tsx';

const FINDING_TONES = { ok: 'good', warn: 'warn', missing: 'bad' } as const;

/** Carries out a change of setup's, and fails with whatever it could not do. */
type Change = (work: Promise<SetupReport>) => Promise<void>;

function Clients({ report: { clients = [] }, change }: { report: SetupReport; change: Change }) {
  const { status: words } = useWords();
  const found = clients.filter(({ installed, registered, file }) => registered || (installed && file));
  return (
    <Section title={words.clients}>
      <ul className="dshf-card">
        {found.length === 0 && <li className="dshf-row dshf-muted">{words.noClients}</li>}
        {found.map(({ id, name, file, registered }) => (
          <li key={id} className="dshf-row">
            <span className="dshf-fill">
              {name}
              <small>{file}</small>
            </span>
            {registered ? (
              <Pill tone="good">{words.registered}</Pill>
            ) : (
              <Action label={words.register} run={() => change(call('register', { client: id }))} />
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Options({
  report,
  change,
  uninstall,
}: {
  report: SetupReport;
  change: Change;
  uninstall: () => Promise<void>;
}) {
  const { status: words, turnOn, turnOff } = useWords();
  const stepsByChoice = Map.groupBy(report.steps, ({ choice }) => choice);
  return (
    <Section title={words.options}>
      <ul className="dshf-card">
        {SETUP_CHOICES.filter((choice) => stepsByChoice.has(choice)).map((choice) => {
          const steps = stepsByChoice.get(choice) ?? [];
          const isOn = choice !== 'replace' && steps.every(({ status }) => status === 'unchanged');
          const [title, hint] = words.choices[choice];
          return (
            <li key={choice} className="dshf-row">
              <span className="dshf-fill">
                {title} {isOn && <Pill tone="good">{words.on}</Pill>}
                <small>{hint}</small>
                {choice === 'replace' && <small>{steps.map((step) => step.title).join(', ')}</small>}
              </span>
              <Action
                label={choice === 'replace' ? words.replace : isOn ? turnOff : turnOn}
                run={() => change(call('choose', { choice, on: !isOn }))}
              />
            </li>
          );
        })}
        <li className="dshf-row">
          <span className="dshf-fill">
            {words.uninstall}
            <small>{words.uninstallHint}</small>
          </span>
          <Action label={words.uninstall} question={words.uninstallQuestion} look="danger" run={uninstall} />
        </li>
      </ul>
    </Section>
  );
}

function Health({ changes }: { changes: number }) {
  const { status: words } = useWords();
  const [rechecks, setRechecks] = useState(0);
  return (
    <Section
      title={words.doctor}
      aside={<Action label={words.checkAgain} run={async () => setRechecks(rechecks + 1)} />}
    >
      <Findings key={rechecks} changes={changes} />
    </Section>
  );
}

function Findings({ changes }: { changes: number }) {
  const { status: words } = useWords();
  return (
    <Loaded from={useLoaded(String(changes), () => call('doctor', {}))}>
      {({ findings }) => (
        <ul className="dshf-card">
          {findings
            .toSorted((a, b) => Number(a.status === 'ok') - Number(b.status === 'ok'))
            .map(({ status, message, fix }, index) => (
              <li key={index} className="dshf-row">
                <span className="dshf-fill">
                  {message}
                  <small>{fix}</small>
                </span>
                <Pill tone={FINDING_TONES[status]}>{words.findings[status]}</Pill>
              </li>
            ))}
        </ul>
      )}
    </Loaded>
  );
}

function throwFailures({ steps }: SetupReport): void {
  const failures = steps
    .filter(({ status }) => status === 'failed')
    .map(({ title, detail }) => `${title}: ${detail}`);
  if (failures.length > 0) throw new Error(failures.join('\n'));
}

export function StatusTab() {
  const { status: words } = useWords();
  const [changes, setChanges] = useState(0);
  const [isUninstalled, setUninstalled] = useState(false);
  const setup = useLoaded(String(changes), () => call('list', {}));
  const change: Change = (work) => work.then(throwFailures).finally(() => setChanges((count) => count + 1));
  const uninstall = async (): Promise<void> => {
    throwFailures(await call('uninstall', {}));
    setUninstalled(true);
  };
  if (isUninstalled) {
    return (
      <p className="dshf-empty" role="status">
        {words.uninstalled}
      </p>
    );
  }
  return (
    <div className="dshf-column">
      <UsageChart />
      <Loaded from={setup}>
        {(report) => (
          <>
            <Clients report={report} change={change} />
            <Options report={report} change={change} uninstall={uninstall} />
          </>
        )}
      </Loaded>
      <Health changes={changes} />
    </div>
  );
}
