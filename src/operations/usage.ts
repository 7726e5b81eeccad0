import { z } from 'zod';
import { operation } from './operation.ts';
import { table } from './render/table.ts';

export const usage = operation({
  name: 'dsh_usage',
  description:
    "Sum the workers' tokens by day, model and folder, with their cost at the prices in prices.json.",
  input: z.strictObject({
    days: z.int().min(1).max(3660).default(30).describe('How many days back, today included'),
  }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'usage' }],
  handle: ({ days }, { services }) => services.usage(days),
  render({ by_day, by_model, by_folder, total, currency, price_file }) {
    const section = (heading: string, rows: typeof by_day) =>
      table(
        [heading, 'input', 'cached', 'output', `cost (${currency})`],
        rows.map(({ key, input, cached, output, cost }) => [
          key,
          input,
          cached,
          output,
          cost?.toFixed(4) ?? 'no price',
        ]),
      );
    if (by_day.length === 0) return 'No tokens were used in this period.';
    return [
      section('day', [...by_day, total]),
      section('model', by_model),
      section('folder', by_folder),
      `Prices: ${price_file}`,
    ].join('\n\n');
  },
});
