// Starts the MCP server for the Claude Code and Codex plugins, which are installed from source and so hold no build.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const home = process.env.DSH_FOREMAN_HOME || join(homedir(), '.dsh-foreman');
const installed = join(home, 'app', 'current', 'dist', 'cli.js');

if (existsSync(installed)) {
  process.argv.push('mcp');
  await import(pathToFileURL(installed).href);
} else {
  const plugin = fileURLToPath(new URL('.', import.meta.url));
  // npx takes a global install before the registry's. Not in the project's folder: it would run a package of
  // that name there, which a worker could have written. The shell is for Windows, where npx is a script.
  spawn('npx --yes dsh-foreman mcp', { cwd: plugin, shell: true, stdio: 'inherit' }).on('exit', (code) => {
    process.exitCode = code ?? 1;
  });
}
