// Installs the system programs that the tests drive, where that takes no password.
import which from 'which';
import { programs } from './programs.ts';
import { fail, run } from './shell.mjs';

const missing = Object.keys(programs).filter((name) => !programs[name]());
if (missing.length > 0) {
  if (process.getuid?.() !== 0 || !which.sync('apt-get', { nothrow: true })) {
    fail(`The tests need ${missing.join(', ')}. Install with your package manager, then run them again.`);
  }
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  run('apt-get', ['update', '-qq'], { env });
  run('apt-get', ['install', '-y', '-qq', ...missing], { env });
}
