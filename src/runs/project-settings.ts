import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readSettingsFile } from '../shared/settings-file.ts';

export const SETTINGS_FILE = '.dsh-foreman.json';

const commands = z.preprocess(
  (value) => (typeof value === 'string' ? [value] : value),
  z.array(z.string().trim().min(1, 'is empty')).max(20),
);

// A worker may have written this file, so it can name only what runs inside the sandbox.
const projectSettings = z.strictObject({
  $schema: z.string().optional(),
  checks: commands.optional(),
  /** Run in each isolated copy before the work. */
  setup: commands.optional(),
});

export type ProjectSettings = z.output<typeof projectSettings>;

export function readProjectSettings(folder: string): ProjectSettings {
  const path = join(folder, SETTINGS_FILE);
  return existsSync(path) ? readSettingsFile(path, projectSettings) : {};
}
