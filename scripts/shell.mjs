import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const toolsDir = join(root, '.tools');

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Runs a program to its end, and exits with its code if it fails. */
export function run(program, args, { missing, ...options } = {}) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: 'inherit', ...options });
  if (error?.code === 'ENOENT') missing?.();
  if (error) fail(`Could not run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/** Installs a folder's locked packages unless this lockfile is already installed. */
export function ensurePackages(folder, ...flags) {
  const stampFile = join(folder, 'node_modules', '.installed-lock');
  const stamp = createHash('sha256')
    .update(readFileSync(join(folder, 'package-lock.json')))
    .digest('hex');
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;
  // An outer `npm install -g` or `npm pack --dry-run` passes its flags down, and `npm pack` owns stdout.
  const local = ['--include=dev', '--global=false', '--location=project', '--dry-run=false'];
  run('npm', ['ci', ...local, ...flags], {
    cwd: folder,
    shell: process.platform === 'win32',
    stdio: ['ignore', 2, 2],
  });
  writeFileSync(stampFile, stamp);
}
