import { readdirSync, readFileSync } from 'node:fs';

/** The live processes that have this world's home in their environment. Linux only. */
export const processesOf = (world) =>
  readdirSync('/proc')
    .map(Number)
    .filter(Boolean)
    .flatMap((pid) => {
      const words = (file) => readFileSync(`/proc/${pid}/${file}`, 'utf8').split('\0');
      try {
        return words('environ').includes(`HOME=${world.home}`)
          ? [{ pid, command: words('cmdline').join(' ') }]
          : [];
      } catch {
        // It has exited, or is another user's.
        return [];
      }
    });
