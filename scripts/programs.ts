import { globSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';
import { toolsDir } from './shell.mjs';

const BROWSERS = [
  process.env.CHROME_BIN,
  'chromium',
  'chromium-browser',
  'google-chrome',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  String.raw`C:\Program Files\Google\Chrome\Application\chrome.exe`,
];

export const findChromium = () =>
  BROWSERS.filter(Boolean)
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);

/** The folder of Postgres's server programs, which Debian and the Windows installer keep off the PATH. */
export function findPostgres() {
  const installed = globSync([
    '/usr/lib/postgresql/*/bin/initdb',
    'C:/Program Files/PostgreSQL/*/bin/initdb.exe',
  ]);
  const initdb = installed.sort().at(-1) ?? which.sync('initdb', { nothrow: true });
  return initdb && dirname(initdb);
}

export const powershellPrefix = join(toolsDir, 'powershell');

export const findPowerShell = () =>
  which.sync('pwsh', { nothrow: true, path: process.env.PATH + delimiter + join(powershellPrefix, 'bin') });

/** The system programs that tests drive, by Debian package name. */
export const programs = {
  // The wheel has no Landlock launcher, so on Linux its only sandbox is bubblewrap.
  bubblewrap: () => process.platform !== 'linux' || which.sync('bwrap', { nothrow: true }),
  chromium: findChromium,
  make: () => process.platform === 'win32' || which.sync('make', { nothrow: true }),
  postgresql: findPostgres,
  procps: () => process.platform === 'win32' || which.sync('pgrep', { nothrow: true }),
  tmux: () => process.platform === 'win32' || which.sync('tmux', { nothrow: true }),
};
