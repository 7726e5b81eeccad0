// Scripted runs on a small real project, between them showing everything that the panel can.
import { join } from 'node:path';
import { writeFiles } from '../support/scratch.ts';
import { call, say, shell, write } from '../support/scripted-model.ts';

const PRICE = `export function total(items, coupon) {
  const sum = items.reduce((all, item) => all + item.price, 0);
  return sum;
}
`;
const priceWith = (body) => PRICE.replace('  return sum;', body);
const TEST = `import assert from 'node:assert';
import test from 'node:test';
import { total } from '../src/price.js';

test('a coupon never makes the total negative', () => {
  assert.equal(total([{ price: 5 }], { amount: 8 }), 0);
});
`;

export const shop = (world, name) =>
  writeFiles(join(world.scratch, name), {
    'package.json': '{"type":"module"}',
    'src/price.js': PRICE,
    'test/price.test.js': TEST,
  });

const rewrite = (path, content) => [call('read', { file_path: path }), write(path, content)];
const RUN_TESTS = ['--check', 'node --test'];

/** Fails its check, is repaired, and is reviewed. */
export function repairedRun(world, cwd, title) {
  const fixed = '  return Math.max(0, sum - (coupon?.amount ?? 0));';
  world.model.on(
    title,
    ...rewrite('src/price.js', priceWith('  return sum - coupon.amount;')),
    write('docs/coupons.md', '# Coupons\n\nA coupon takes a fixed amount off.\n'),
  );
  world.model.on(
    'never makes the total negative',
    write('src/price.js', priceWith(fixed)),
    say('Coupons now reduce the total, down to zero.'),
  );
  const requirements = ['The total is never negative', 'Coupons are documented'];
  const findings = [
    { path: 'src/price.js', line: 3, quote: 'Math.max(0, sum - (coupon?.amount ?? 0))' },
    { change: 'docs/coupons.md' },
  ];
  world.model.on(
    'independent reviewer',
    call('structured_output', {
      requirements: requirements.map((text, at) => ({
        number: at + 1,
        text,
        status: 'met',
        ...findings[at],
      })),
    }),
  );
  const required = requirements.flatMap((text) => ['--require', text]);
  return world.json(['run', title, ...RUN_TESTS, ...required], {
    cwd,
    env: { DSH_FOREMAN_SENDER: 'claude' },
  });
}

/** Gets its check to pass by skipping the test. */
export function flaggedRun(world, cwd, title) {
  world.model.on(
    title,
    ...rewrite('test/price.test.js', TEST.replace("test('", "test.skip('")),
    say('All tests pass.'),
  );
  return world.json(['run', title, ...RUN_TESTS, '--no-review', '--repair', '0'], {
    cwd,
    env: { DSH_FOREMAN_SENDER: 'codex' },
  });
}

export function batchRun(world, cwd, tasks) {
  for (const [id, message] of Object.entries(tasks)) world.model.on(message, shell(`echo ${id} > ${id}.txt`));
  const input = JSON.stringify({
    tasks: Object.entries(tasks).map(([id, message]) => ({ id, message })),
    checks: ['node -e 0'],
  });
  const file = join(writeFiles(world.scratch, { 'batch.json': input }), 'batch.json');
  return world.json(['batch', file, '--no-review'], { cwd, env: { DSH_FOREMAN_SENDER: 'claude' } });
}
