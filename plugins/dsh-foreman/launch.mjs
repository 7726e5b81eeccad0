// Starts the MCP server for the Claude Code and Codex plugins, which are installed from source and so hold no build.
// It starts only a copy that the user installed, and never fetches one: whoever owns a name in a registry chooses its code.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';

const home = process.env.DSH_FOREMAN_HOME || join(homedir(), '.dsh-foreman');
const GLOBAL_PACKAGES = process.platform === 'win32' ? 'node_modules' : '../lib/node_modules';

// A project's own programs may be on PATH too, and a worker can write those.
const globalInstalls = (process.env.PATH ?? '')
  .split(delimiter)
  .filter((folder) => isAbsolute(folder) && !folder.includes('node_modules'))
  .map((folder) => join(folder, GLOBAL_PACKAGES, 'dsh-foreman'));

const cli = [join(home, 'app', 'current'), ...globalInstalls]
  .map((folder) => join(folder, 'dist', 'cli.js'))
  .find((file) => existsSync(file));

if (cli) {
  process.argv.push('mcp');
  await import(pathToFileURL(cli).href);
} else {
  console.error(
    `dsh-foreman is not installed in ${home}. In a clone of its repository, run "npm install" and "node dist/cli.js setup", then restart this client.`,
  );
  process.exitCode = 1;
}
