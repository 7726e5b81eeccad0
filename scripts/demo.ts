// `npm start`: one real delegation on a copy of the sample project, in a temporary home.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { call, say, write } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';
import { root } from './shell.mjs';

const TASK = 'Make slugify drop punctuation and keep the letters of every language.';

function scriptModel(model) {
  const source = (pattern) =>
    `export function slugify(title) {\n  return (title.toLowerCase().match(${pattern}) ?? []).join('-');\n}\n`;
  const letters = String.raw`/[\p{L}\p{N}]+/gu`;
  const cited = { status: 'met', path: 'slugify.js', line: 2, quote: `match(${letters})` };
  // The first attempt is wrong on purpose, to show a repair round.
  model.on(
    TASK,
    call('read', { file_path: 'slugify.js' }),
    write('slugify.js', source('/[a-z0-9]+/g')),
    say('Done, all tests pass.'),
  );
  model.on(
    'This check failed',
    write('slugify.js', source(letters)),
    say('slugify now keeps letters and digits of any script.'),
  );
  const requirements = ['Punctuation is dropped', 'Letters of every language are kept'].map(
    (text, index) => ({ number: index + 1, text, ...cited }),
  );
  model.on('independent reviewer', call('structured_output', { requirements }));
}

const { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL } = process.env;
const world = await createWorld(DEEPSEEK_API_KEY ? { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL } : {});
// Ctrl-C reaches the command too, which cancels its run; the clean-up below must still happen.
process.on('SIGINT', () => {});
try {
  const cwd = world.project();
  cpSync(join(root, 'examples', 'slugify'), cwd, { recursive: true });
  if (!DEEPSEEK_API_KEY) scriptModel(world.model);
  const model = DEEPSEEK_API_KEY
    ? 'The model is DeepSeek, on your DEEPSEEK_API_KEY.'
    : 'SCRIPTED MODEL: DEEPSEEK_API_KEY is not set, so the replies are canned. Harness, its sandbox and the checks are real.';
  console.log(`\n${model}\n\n$ dsh-foreman run "${TASK}" --check "npm test"\n`);
  const { exitCode } = await world.cli(['run', TASK, '--check', 'npm test', '--verbose'], {
    cwd,
    stdout: 'inherit',
    stderr: 'inherit',
  });
  process.exitCode = exitCode;
} finally {
  await world.close();
}
