import { messageOf } from '../shared/errors.ts';
import { runDaemon } from './lifetime.ts';

/** `dsh-foreman daemon run`. Whoever spawned it is told when a daemon is listening, or why none is. */
export async function main(): Promise<void> {
  const tell = (outcome: { error?: string }) => console.log(JSON.stringify({ pid: process.pid, ...outcome }));
  try {
    await runDaemon();
    tell({});
  } catch (error) {
    console.error(error);
    tell({ error: messageOf(error) });
    process.exitCode = 1;
  }
}
