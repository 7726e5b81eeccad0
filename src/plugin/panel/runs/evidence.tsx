// What we measured of a run: its checks, flags and requirements.
import type { Flag } from '../../../evidence/types.ts';
import type { CheckResult, Citation, Requirement } from '../../../runs/run.ts';
import { SECOND } from '../../../shared/duration.ts';
import { elapsed } from '../format.ts';
import { useWords } from '../language.ts';
import { Pill, Section } from '../ui.tsx';

const TONES = {
  passed: 'good',
  met: 'good',
  failed: 'bad',
  unmet: 'bad',
  could_not_run: 'warn',
  unclear: 'warn',
} as const;

const Output = ({ text }: { text: string }) => (
  <pre className="dshf-output" tabIndex={0}>
    <span>{text}</span>
  </pre>
);

export function Checks({ checks }: { checks: CheckResult[] }) {
  const all = useWords();
  const { run: words } = all;
  if (checks.length === 0) return null;
  return (
    <Section title={words.checks}>
      <div className="dshf-card">
        {checks.map(({ command, directory, outcome, exit_code, seconds, output_tail, fix }) => (
          <details key={`${directory} ${command}`} open={outcome !== 'passed'}>
            <summary className="dshf-row">
              <span className="dshf-fill dshf-code">{directory ? `${directory}: ${command}` : command}</span>
              <span className="dshf-facts">
                {[exit_code && words.exitCode(exit_code), seconds >= 1 && elapsed(seconds * SECOND, all)]
                  .filter(Boolean)
                  .join(' · ')}
              </span>
              <Pill tone={TONES[outcome]}>{words.outcomes[outcome]}</Pill>
            </summary>
            <Output text={[output_tail, fix].filter(Boolean).join('\n\n') || words.noOutput} />
          </details>
        ))}
      </div>
    </Section>
  );
}

export function Flags({ flags }: { flags: Flag[] }) {
  const { run: words } = useWords();
  if (flags.length === 0) return null;
  return (
    <Section title={words.flags}>
      <div className="dshf-card">
        {flags.map(({ kind, path, excerpt, closed }, index) => (
          <details key={index} open={closed === undefined}>
            <summary className="dshf-row">
              <span className="dshf-fill">
                {words.flagKinds[kind]} <span className="dshf-code dshf-muted">{path}</span>
                {closed && <small>{closed}</small>}
              </span>
              <Pill tone={closed === undefined ? 'warn' : 'idle'}>
                {closed === undefined ? words.flagOpen : words.flagClosed}
              </Pill>
            </summary>
            <Output text={excerpt} />
          </details>
        ))}
      </div>
    </Section>
  );
}

const cited = (citation: Citation): string =>
  'path' in citation
    ? `${citation.path}:${citation.line}`
    : 'check' in citation
      ? citation.check
      : citation.change;

export function Requirements({ requirements }: { requirements: Requirement[] }) {
  const { run: words } = useWords();
  if (requirements.length === 0) return null;
  return (
    <Section title={words.requirements}>
      <div className="dshf-card">
        <table>
          <thead>
            <tr>
              {words.columns.map((column) => (
                <th key={column}>{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {requirements.map(({ text, status, citation, reason }, index) => (
              <tr key={index}>
                <td>{text}</td>
                <td>
                  {citation && <span className="dshf-code">{cited(citation)}</span>}
                  <small>{reason ?? (citation && 'quote' in citation && citation.quote)}</small>
                </td>
                <td>
                  <Pill tone={TONES[status]}>{words.statuses[status]}</Pill>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Section>
  );
}
