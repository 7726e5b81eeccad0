import { join } from 'node:path';
import { z } from 'zod';
import { readSettingsFile } from '../../shared/settings-file.ts';
import { HELPERS } from './names.ts';

const helperSettings = z.strictObject({
  tools: z.array(z.enum(HELPERS)).default([]),
  /** Searched after the caller's PATH, which in a desktop app is very short. */
  path: z.array(z.string()).default([]),
  permission_mode: z.enum(['acceptEdits', 'auto', 'dontAsk', 'plan']).default('acceptEdits'),
  /** Lets git read the folder's repository, whose settings the worker can write and which can name programs. */
  git: z.boolean().default(false),
  allowed_tools: z.array(z.string()).default([]),
});
export type HelperSettings = z.infer<typeof helperSettings>;

/** A helper exists only while this file, which `setup --helpers` writes, lists it. */
export const helperSettingsFile = (home: string): string => join(home, 'helpers.json');

export const readHelperSettings = (home: string): HelperSettings =>
  readSettingsFile(helperSettingsFile(home), helperSettings);
