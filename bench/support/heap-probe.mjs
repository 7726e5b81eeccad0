// A Harness plugin that, on SIGUSR2, collects garbage and writes how many bytes are still in use.
import { writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

export function apply(_ctx, { file }) {
  setFlagsFromString('--expose-gc');
  process.on('SIGUSR2', () => {
    runInNewContext('gc')();
    writeFileSync(file, String(process.memoryUsage().heapUsed));
  });
}
