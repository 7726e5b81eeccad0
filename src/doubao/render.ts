// Text and exit codes of the `doubao` commands. The codes are dsh-ai-bridge's.
import type { Message } from './chat.ts';
import type { Models } from './controls.ts';
import type { ContextUsage } from './figures.ts';
import type { Readiness, Refusal } from './preflight.ts';
import type { Account, Quota } from './quota.ts';
import type { Reading, StateReading } from './readings.ts';

export const EXIT = {
  ok: 0,
  error: 1,
  unverified: 2,
  notReady: 3,
  disabled: 4,
  unknownJob: 5,
  jobOpen: 6,
  cannotTell: 8,
};

const UNREAD = 'unread';
const lines = (...all: (string | false | null | undefined)[]): string => all.filter(Boolean).join('\n');

export const exitOfReadiness = ({ verdict }: Readiness): number =>
  ({ ready: EXIT.ok, 'not-ready': EXIT.notReady, unknown: EXIT.cannotTell })[verdict];

export const renderReadiness = ({ verdict, dimensions }: Readiness): string =>
  lines(
    verdict,
    ...Object.entries(dimensions).map(
      ([name, { ok, detail }]) =>
        `${ok ? 'ok  ' : ok === null ? '?   ' : 'FAIL'} ${name}: ${detail.replaceAll('\n', '\n     ')}`,
    ),
  );

const isRefusal = (output: object): output is Refusal => 'refused' in output;

/** The text and exit code of a command that the preflight may refuse. */
export const unlessRefused = <T extends object>(
  render: (output: T) => string,
  exitCode: (output: T) => number = () => EXIT.ok,
) => ({
  render: (output: T | Refusal): string =>
    isRefusal(output) ? lines(`${output.verdict}; nothing was done`, ...output.reasons) : render(output),
  exitCode: (output: T | Refusal): number => (isRefusal(output) ? exitOfReadiness(output) : exitCode(output)),
});

/** The text and exit code of a command that reads through the app's menus. */
export const ifRead = <T>(render: (value: T) => string) => ({
  render: (reading: Reading<T>): string => (reading.ok ? render(reading) : reading.error),
  exitCode: ({ ok }: Reading<T>): number => (ok ? EXIT.ok : EXIT.error),
});

export const renderState = ({
  connected,
  error,
  mode,
  modeRaw,
  model,
  modelLevel,
  usage,
}: StateReading): string =>
  connected
    ? lines(
        `mode: ${mode}${modeRaw ? ` (${modeRaw})` : ''}`,
        `model: ${model ?? UNREAD}${modelLevel ? ` (${modelLevel})` : ''}`,
        usage && `context: ${usage.percent}%`,
      )
    : `not connected: ${error}`;

export const renderModels = ({ items }: Models): string =>
  lines(
    ...items.map(({ name, note, current }) => `${current ? '*' : ' '} ${name}${note ? ` (${note})` : ''}`),
  );

const planAndResets = ({ plan, resets }: Quota | Account): string =>
  `plan: ${plan ?? UNREAD}\nresets: ${resets ?? UNREAD}`;

export const renderAccount = (account: Account): string =>
  lines(`5h: ${account.usedText ?? UNREAD}`, planAndResets(account));

export const renderQuota = (quota: Quota): string =>
  quota.degraded
    ? lines(renderAccount(quota), `7d: ${UNREAD}. ${quota.windowsError}`)
    : lines(
        ...quota.windows.map(
          ({ short, usedText, resetText }) =>
            `${short}: ${usedText ?? UNREAD}${resetText ? `, ${resetText}` : ''}`,
        ),
        planAndResets(quota),
      );

export const renderContext = ({ used, limit, percent, windows }: ContextUsage): string =>
  lines(
    `context: ${used}/${limit} (${percent}%)`,
    ...windows.map(
      (window) => `${window.label}: ${window.used === null ? UNREAD : `${window.used}/${window.limit}`}`,
    ),
  );

export const renderMessages = ({ messages }: { messages: Message[] }): string =>
  lines(...messages.map(({ role, text }) => `--- ${role} ---\n${text}`)) || 'no messages';

export const renderDelivery = (
  heading: string | undefined,
  { reason, result, warnings = [] }: { reason?: string; result?: string; warnings?: string[] },
): string => lines(heading, reason, result, ...warnings.map((warning) => `warning: ${warning}`));
