import { call, live } from '../api.ts';
import { compact } from '../format.ts';
import { useWords } from '../language.ts';
import { Loaded, Section, useLoaded } from '../ui.tsx';

const DAYS = 14;
const TALLEST_PX = 108;

const tokensIn = ({ input, cached, output }: Record<'input' | 'cached' | 'output', number>): number =>
  input + cached + output;

function lastDays(): { key: string; date: Date }[] {
  const today = new Date();
  return Array.from({ length: DAYS }, (_, index) => {
    const date = new Date(today.getFullYear(), today.getMonth(), today.getDate() - DAYS + 1 + index);
    // Sweden writes dates as YYYY-MM-DD, which is how the report names its days.
    return { key: date.toLocaleDateString('sv'), date };
  });
}

export function UsageChart() {
  const words = useWords();
  const usage = useLoaded(String(live.use().stopped), () => call('dsh_usage', { days: DAYS }));
  const total = usage.value && (
    <span className="dshf-facts">{words.tokens(compact(tokensIn(usage.value.total), words))}</span>
  );
  return (
    <Section title={words.status.usage(DAYS)} aside={total}>
      <Loaded from={usage}>
        {({ by_day }) => {
          const tokens = new Map(by_day.map((day) => [day.key, tokensIn(day)]));
          const most = Math.max(1, ...tokens.values());
          return (
            <ul className="dshf-card dshf-chart">
              {lastDays().map(({ key, date }) => {
                const count = tokens.get(key) ?? 0;
                const label = `${date.toLocaleDateString(words.locale)}: ${words.tokens(count.toLocaleString(words.locale))}`;
                return (
                  <li key={key} title={label} aria-label={label}>
                    {count > 0 && <span>{compact(count, words)}</span>}
                    <div
                      data-tone={count > 0 ? 'busy' : 'idle'}
                      style={{ height: (count / most) * TALLEST_PX }}
                    />
                    {date.getDate()}
                  </li>
                );
              })}
            </ul>
          );
        }}
      </Loaded>
    </Section>
  );
}
