// Small parts that the panel's views share.
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { messageOf } from '../../shared/errors.ts';
import { useWords } from './language.ts';

export type Tone = 'idle' | 'busy' | 'good' | 'warn' | 'bad';

export const Dot = ({ tone }: { tone: Tone }) => <span className="dshf-dot" data-tone={tone} aria-hidden />;

export const Pill = ({ tone, children }: { tone: Tone; children: ReactNode }) => (
  <span className="dshf-pill" data-tone={tone}>
    {children}
  </span>
);

export const Section = ({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}) => (
  <section className="dshf-section" aria-label={title}>
    <header>
      <h3>{title}</h3>
      {aside}
    </header>
    {children}
  </section>
);

export const Bar = ({ label, percent, tone }: { label: string; percent: number; tone: Tone }) => (
  <div className="dshf-bar" data-tone={tone} role="progressbar" aria-label={label} aria-valuenow={percent}>
    <div style={{ width: `${Math.min(percent, 100)}%` }} />
  </div>
);

export const Problem = ({ text }: { text: string | undefined }) =>
  text && (
    <p className="dshf-problem" role="alert">
      {text}
    </p>
  );

/** Loads again when `key` changes, and shows the last value meanwhile. */
export function useLoaded<T>(key: string, load: () => Promise<T>): { value?: T; error?: string } {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    let current = true;
    load().then(
      (value) => current && setState({ value }),
      (error: unknown) => current && setState({ error: messageOf(error) }),
    );
    return () => void (current = false);
  }, [key]);
  return state;
}

export function Loaded<T>({
  from,
  children,
}: {
  from: { value?: T; error?: string };
  children: (value: T) => ReactNode;
}) {
  const words = useWords();
  if (from.value !== undefined) return children(from.value);
  return from.error === undefined ? (
    <p className="dshf-muted">{words.loading}</p>
  ) : (
    <Problem text={from.error} />
  );
}

interface ActionProps {
  label: string;
  /** Asked before an action that cannot simply be undone. */
  question?: string;
  look?: 'primary' | 'danger';
  run: () => Promise<unknown>;
}

/** A button that shows its own progress and failure. It stays focusable while it works. */
export function Action({ label, question, look, run }: ActionProps) {
  const words = useWords();
  const button = useRef<HTMLButtonElement>(null);
  const [phase, setPhase] = useState<'ready' | 'asking' | 'working'>('ready');
  const [error, setError] = useState<string>();
  const answer = (yes: boolean): void => {
    button.current?.focus();
    setError(undefined);
    setPhase(yes ? 'working' : 'ready');
    if (!yes) return;
    run()
      .catch((failure: unknown) => setError(messageOf(failure)))
      .finally(() => setPhase('ready'));
  };
  return (
    <>
      <button
        ref={button}
        className="dshf-button"
        data-look={look}
        aria-disabled={phase === 'working'}
        onClick={() => phase === 'ready' && (question ? setPhase('asking') : answer(true))}
      >
        {label}
      </button>
      {phase === 'asking' && (
        <div
          className="dshf-question"
          role="alertdialog"
          aria-label={question}
          onKeyDown={({ key }) => key === 'Escape' && answer(false)}
        >
          <span>{question}</span>
          <button className="dshf-button" autoFocus onClick={() => answer(false)}>
            {words.no}
          </button>
          <button className="dshf-button" data-look="primary" onClick={() => answer(true)}>
            {words.yes}
          </button>
        </div>
      )}
      <Problem text={error} />
    </>
  );
}
