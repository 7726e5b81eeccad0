import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

// Harness's sandbox leaves the temp folder writable, so a home there would prove nothing about confinement.
const SCRATCH_ROOT =
  process.platform === 'win32' ? join(process.env.LOCALAPPDATA, 'dshf-scratch') : '/var/tmp';

export function makeScratch() {
  mkdirSync(SCRATCH_ROOT, { recursive: true });
  return realpathSync(mkdtempSync(join(SCRATCH_ROOT, 'dshf-')));
}

export const removeScratch = (folder) => rmSync(folder, { recursive: true, force: true, maxRetries: 10 });

/** Writes `{ 'relative/path': content }` under a folder, and returns the folder. */
export function writeFiles(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}
