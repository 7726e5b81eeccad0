import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { findClient } from '../programs.ts';

const CHANNEL_SERVER = 'dsh-channel';

/** Runs Claude Code on this terminal with our channel server, and returns its exit code. */
export async function launchClaude(args: string[]): Promise<number> {
  const server = {
    command: process.execPath,
    args: [fileURLToPath(new URL('cli.js', import.meta.url)), 'channel'],
  };
  // Both options take lists, and only with "=" do they leave the user's first argument alone.
  const ours = [
    `--mcp-config=${JSON.stringify({ mcpServers: { [CHANNEL_SERVER]: server } })}`,
    `--dangerously-load-development-channels=server:${CHANNEL_SERVER}`,
  ];
  const child = execa(findClient('claude', process.env.PATH), [...ours, ...args], {
    stdio: 'inherit',
    reject: false,
  });
  // The terminal sends Ctrl-C to Claude Code too, which decides what it means.
  process.on('SIGINT', () => {}).on('SIGTERM', () => child.kill());
  return (await child).exitCode ?? 1;
}
