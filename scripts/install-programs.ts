// Installs the system programs that are named, or all that the tests drive, where that takes no password.
import which from 'which';
import { findPowerShell, powershellPrefix, programs } from './programs.ts';
import { fail, run } from './shell.mjs';

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(programs);
const missing = wanted.filter((name) => !programs[name]());
if (missing.length > 0) {
  if (process.getuid?.() !== 0 || !which.sync('apt-get', { nothrow: true })) {
    fail(`This needs ${missing.join(', ')}. Install with your package manager, then try again.`);
  }
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  run('apt-get', ['update', '-qq'], { env });
  run('apt-get', ['install', '-y', '-qq', ...missing], { env });
}

// Debian has no PowerShell.
if (process.argv.length === 2 && !findPowerShell()) {
  run('micromamba', ['create', '-y', '-q', '-p', powershellPrefix, '-c', 'conda-forge', 'powershell'], {
    missing: () => fail('The tests need PowerShell (pwsh) on the PATH, or micromamba to install it with.'),
  });
}
