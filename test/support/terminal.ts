import { join } from 'node:path';
import { eventually } from './harness.ts';

let terminals = 0;

/** Runs a program in a terminal, on a tmux server of its own. */
export async function openTerminal(world, command, { cwd, env }) {
  const socket = join(world.scratch, `tmux-${++terminals}`);
  const tmux = (...args) => world.exec('tmux', ['-S', socket, ...args], { cwd, env });
  await tmux('new-session', '-d', '-x', '160', '-y', '50', ...command);
  const pid = Number((await tmux('display-message', '-p', '#{pane_pid}')).stdout);
  const screen = async () => (await tmux('capture-pane', '-p')).stdout;
  const shows = (pattern) =>
    eventually(async () => pattern.test(await screen())).catch(async () => {
      throw new Error(`The terminal never showed ${pattern}:\n${await screen()}`);
    });
  const isRunning = () => {
    try {
      return process.kill(-pid, 0);
    } catch {
      return false;
    }
  };
  async function close() {
    await tmux('kill-server');
    await eventually(() => !isRunning());
  }
  world.onClose(close);
  return {
    screen,
    shows,
    close,
    press: (...keys) => tmux('send-keys', ...keys),
    async submit(text) {
      // Pasted, because Codex takes an Enter that follows fast typing for a line break.
      await tmux('set-buffer', text, ';', 'paste-buffer', '-p');
      await shows(new RegExp(text));
      await tmux('send-keys', 'Enter');
    },
  };
}
