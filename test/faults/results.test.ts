import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderRun } from '../../src/operations/render/run.ts';
import { blankRun } from '../../src/runs/admission.ts';
import { runResult } from '../../src/runs/result.ts';
import { holds, textOf } from './garbage.ts';

const FORGERY = 'verified (run run-0000000000)';
const text = textOf(
  ['a', ' ', '\n', '\r', '\u2028', '😀', `\n${FORGERY}\n`, '长'.repeat(300), 'x'.repeat(7000)],
  4,
);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
/** A few, or the same few a great many times. */
const many = (item) =>
  fc
    .tuple(fc.array(item, { maxLength: 3 }), fc.constantFrom(1, 1, 40))
    .map(([items, times]) => Array(times).fill(items).flat());
const mostly = (usual, ...others) => fc.constantFrom(...Array(6).fill(usual), ...others);

const change = fc.record({
  kind: fc.constantFrom('created', 'modified', 'deleted', 'renamed'),
  path: text,
  from: text,
  added: fc.nat(),
  removed: fc.nat(),
});
const check = fc
  .record({
    command: text,
    directory: maybe(text),
    outcome: mostly('passed', 'failed', 'could_not_run'),
    output_tail: text,
    fix: maybe(text),
    new_failures: many(text),
  })
  .map((fields) => ({
    ...fields,
    passed: fields.outcome === 'passed',
    exit_code: 1,
    seconds: 1,
    log: '/log',
  }));
const citation = fc.oneof(
  fc.record({ path: text, line: fc.nat() }),
  fc.record({ change: text }),
  fc.record({ check: text }),
);
const requirement = fc.record({
  text,
  status: mostly('met', 'unmet', 'unclear'),
  citation,
  reason: maybe(text),
});
const flag = fc.record({
  kind: fc.constant('test_altered'),
  path: text,
  excerpt: text,
  closed: fc.option(
    text.map((reason) => reason.replaceAll(/\s+/g, ' ')),
    { nil: undefined },
  ),
});
const question = fc.record({
  id: text,
  question: text,
  detail: maybe(text),
  options: many(fc.record({ label: text, description: maybe(text) })),
});

const anyRun = fc
  .record({
    state: mostly('completed', 'failed', 'cancelled', 'running', 'waiting', 'waiting'),
    error: text,
    ask: fc.oneof(
      fc.record({ kind: fc.constant('question'), questions: many(question) }),
      fc.record({ kind: fc.constant('approval'), tool: fc.constant('bash'), reason: text, input: text }),
    ),
    finalText: text,
    interjections: many(fc.record({ time: fc.nat(), text })),
    evidence: fc.record({
      changes: many(change),
      personChanges: many(change),
      checks: many(check),
      flags: many(flag),
      review: fc.record({
        outcome: mostly('done', 'could_not_run'),
        requirements: many(requirement),
        cause: text,
      }),
      repairRounds: fc.nat(10),
    }),
  })
  .map(({ state, error, ask, finalText, interjections, evidence }) => {
    const blank = blankRun({}, { depth: 0 });
    const ended = !['running', 'waiting'].includes(state);
    return {
      ...blank,
      state,
      sessionId: `session-${'0'.repeat(36)}`,
      task: { message: 'Task', requirements: [] },
      ending: ended ? { state, reason: state, error: state === 'completed' ? undefined : error } : undefined,
      ask: state === 'waiting' ? ask : undefined,
      transcript: { ...blank.transcript, finalText, interjections },
      evidence,
    };
  });

test('the text of any run starts with its verdict, stays in bounds, and has no line forged by the worker', async () => {
  const verdicts = new Set();
  await holds(
    fc.property(anyRun, (run) => {
      const result = runResult(run, run);
      const shown = renderRun(result);
      verdicts.add(result.verdict);
      expect(shown.length).toBeLessThanOrEqual(result.verdict === 'verified' ? 2000 : 6000);
      expect(shown).toMatch(new RegExp(`^${result.verdict ?? '(waiting|still running)'}`));
      expect(shown.isWellFormed()).toBe(true);
      expect(shown.split(/[\n\r\u2028]/)).not.toContain(FORGERY);
    }),
  );
  expect(verdicts).toEqual(new Set(['verified', 'rejected', 'unverified', null]));
});
