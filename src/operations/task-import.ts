import { resolve } from 'node:path';
import { z } from 'zod';
import { clip, plural } from '../shared/text.ts';
import { path } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { taskPublish } from './tasks.ts';

export const taskImport = operation({
  name: 'task_import',
  description: "Publish the pending tasks of dsh-ai-bridge's queue file. A repeat adds none twice.",
  input: z.strictObject({
    file: path.optional().describe('Its tasks.jsonl (default: where dsh-ai-bridge keeps it)'),
    claimed: z.boolean().optional().describe('Also offer again those that were claimed and never completed'),
  }),
  effect: 'changes',
  commands: [{ name: 'task import', arguments: ['[file]'] }],
  async handleLocally({ file, claimed }, { call, caller }) {
    const { bridgeLogFile, readBridgeLog } = await import('../queue/bridge-log.ts');
    const { tasks, unreadable } = readBridgeLog(resolve(caller.folder, file ?? bridgeLogFile(caller.env)));
    const open = tasks.filter(({ state }) => state === 'pending' || (claimed && state === 'claimed'));
    const imported = [];
    for (const { id: from, task, source } of open) {
      const { id } = await call(taskPublish, {
        task,
        source: source || undefined,
        key: `import:${from}`,
      });
      imported.push({ from, id });
    }
    const left_claimed = claimed ? 0 : tasks.filter(({ state }) => state === 'claimed').length;
    return { imported, left_claimed, unreadable_lines: unreadable };
  },
  render: ({ imported, left_claimed, unreadable_lines }) =>
    [
      ...imported.map(({ from, id }) => `${from} is now ${id}`),
      imported.length === 0 && 'no pending task',
      left_claimed > 0 && `Left ${plural(left_claimed, 'claimed task')}; --claimed offers those again.`,
      unreadable_lines.length > 0 && `Skipped unreadable lines: ${clip(unreadable_lines.join(', '), 200)}`,
    ]
      .filter(Boolean)
      .join('\n'),
});
