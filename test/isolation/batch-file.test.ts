import { expect, test } from 'vitest';
import { batch } from '../../src/operations/batch.ts';
import { readBatchFile } from '../../src/runs/batch/file.ts';
import { project } from '../snapshots/support.ts';

function tasksIn(yaml) {
  const { folder } = project({ 'tasks.yml': `tasks:\n${yaml}\n` });
  return readBatchFile('tasks.yml', batch.input, {}, { folder, env: {} }).tasks;
}

test.each([
  ['- id: a\n  message: Clean up\n  checks:\n  - ! grep -q TODO notes', 'line 5: YAML would drop "!"'],
  ['- id: a\n  message: Fix issue #12 in the parser', 'line 3: YAML would drop "#12 in the parser"'],
])('unquoted text that YAML would cut is refused (%#)', (yaml, error) => {
  expect(() => tasksIn(yaml)).toThrow(error);
});

test('ids stay as they were typed, and comments are comments', () => {
  const yaml = '- id: 01 #first\n  message: "Fix #12"\n- id: 1.10\n  message: Go on # later\n  after: [01]';
  expect(tasksIn(yaml)).toMatchObject([
    { id: '01', message: 'Fix #12' },
    { id: '1.10', message: 'Go on', after: ['01'] },
  ]);
});
