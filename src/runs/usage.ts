import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { PRIVATE_FILE } from '../shared/home.ts';
import { readSettingsFile } from '../shared/settings-file.ts';
import type { RunStore, UsageRow } from '../store/runs.ts';
import { sumTokens } from './run.ts';

const FIRST_PRICES = `// Prices for a million tokens. Edit them to match your plan.
// These are DeepSeek's published peak-hour prices of late 2026; off-peak hours cost half.
{
  "currency": "USD",
  "models": {
    "deepseek-flash": { "input": 0.3, "cached": 0.006, "output": 1.2 },
    "deepseek-v4-pro": { "input": 1.32, "cached": 0.044, "output": 3.96 }
  }
}
`;

const price = z.number().min(0);
const priceTable = z.strictObject({
  currency: z.string().default('USD'),
  models: z.record(z.string(), z.strictObject({ input: price, cached: price, output: price })).default({}),
});

export function usageReport(store: RunStore, home: string, days: number) {
  const path = join(home, 'prices.json');
  if (!existsSync(path)) writeFileSync(path, FIRST_PRICES, PRIVATE_FILE);
  const { currency, models } = readSettingsFile(path, priceTable);
  const prices = new Map(Object.entries(models).map(([model, entry]) => [model.toLowerCase(), entry]));

  /** The cost is null if some model has no price: a partial sum would read as the whole. */
  const sum = (key: string, rows: UsageRow[]) => ({
    key,
    ...sumTokens(rows),
    cost: rows.reduce<number | null>((total, { model, input, cached, output }) => {
      const rate = prices.get(model.toLowerCase());
      return total === null || !rate
        ? null
        : total + (input * rate.input + cached * rate.cached + output * rate.output) / 1e6;
    }, 0),
  });
  const today = new Date();
  const rows = store.usageSince(
    new Date(today.getFullYear(), today.getMonth(), today.getDate() - days + 1).getTime(),
  );
  const by = (field: 'day' | 'model' | 'folder') =>
    [...Map.groupBy(rows, (row) => row[field])].map(([key, group]) => sum(key, group));
  return {
    currency,
    price_file: path,
    total: sum('total', rows),
    by_day: by('day'),
    by_model: by('model'),
    by_folder: by('folder'),
  };
}
