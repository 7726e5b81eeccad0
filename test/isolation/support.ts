import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const read = (folder, path) => readFileSync(join(folder, path), 'utf8');

/** A check that passes if every file exists. */
export const exists = (...paths) => `node -e "${paths.map((path) => `fs.statSync('${path}')`).join(';')}"`;

/** A check that passes if the file holds the word. */
export const holds = (path, word) =>
  `node -e "assert(fs.readFileSync('${path}','utf8').includes('${word}'))"`;

/** A model step that waits until `open` is called. `reached` resolves when the model is asked. */
export function gate(reply) {
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  const step = () => {
    reached.resolve();
    return opened.promise.then(() => reply);
  };
  return { step, reached: reached.promise, open: opened.resolve };
}
