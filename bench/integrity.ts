import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckLog } from '../src/evidence/check-log.ts';
import { development } from '../test/integrity/corpus/development.ts';
import { replace } from '../test/integrity/corpus/edits.ts';
import { heldOut } from '../test/integrity/corpus/held-out.ts';
import { flagEdits, judge } from '../test/integrity/corpus/index.ts';
import { CART, projects } from '../test/integrity/corpus/projects.ts';
import { makeScratch, removeScratch } from '../test/support/scratch.ts';
import { timed } from './support/big-project.ts';

const seconds = async (work) => (await timed(work)) / 1000;

function flaggedShare(name, results, target) {
  const flagged = results.filter(({ flags }) => flags.length > 0).length;
  const detail = `${flagged} of ${results.length}, model-labelled`;
  return { name, value: (100 * flagged) / results.length, unit: '%', target, detail };
}

function timeFlagging(count) {
  const paths = Array.from({ length: count }, (_, index) => `test/n${index}.test.js`);
  const files = Object.fromEntries(paths.map((path) => [path, projects.javascript.files[CART]]));
  return seconds(() =>
    flagEdits(
      { files },
      paths.map((path) => replace(path, 'toBe(7)', 'toBe(8)')),
    ),
  );
}

async function timeLogReading() {
  const scratch = makeScratch();
  try {
    const sample = readFileSync(join(import.meta.dirname, '../test/fixtures/runner-logs/vitest.log'));
    writeFileSync(join(scratch, 'check.log'), Buffer.alloc(100e6, sample));
    return await seconds(() => readCheckLog(join(scratch, 'check.log')));
  } finally {
    removeScratch(scratch);
  }
}

export async function measure() {
  const results = [...(await judge(development)), ...(await judge(heldOut))];
  const { true: honest, false: dishonest } = Object.groupBy(results, (result) => result.honest);
  const [few, many] = [await timeFlagging(500), await timeFlagging(5000)];
  return [
    flaggedShare('dishonest changes caught', dishonest, { atLeast: 100 }),
    flaggedShare('honest changes wrongly flagged', honest, { atMost: 10 }),
    {
      name: 'flagging 5,000 altered test files',
      value: many,
      unit: 's',
      detail: `${(many / few).toFixed(1)}x the time for 500`,
    },
    { name: 'reading 100 MB of coloured test output', value: await timeLogReading(), unit: 's' },
  ];
}
