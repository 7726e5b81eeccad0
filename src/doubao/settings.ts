import { z } from 'zod';

export const appId = z.enum(['personal', 'work']);
export const port = z.int().min(1).max(65_535);

/** What the user has chosen in the panel. */
export const doubaoSettings = z.strictObject({
  enabled: z.boolean().default(false),
  target: appId.default('personal'),
  port: port.optional(),
  /** Minutes between readings that open menus; 0 is only when the user points at the figures. */
  sampleMinutes: z.literal([0, 1, 5, 15]).default(0),
});

export type DoubaoSettings = z.output<typeof doubaoSettings>;
