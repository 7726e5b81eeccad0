// What we say to the worker who has the merged whole.
import { hasChinese } from '../../shared/text.ts';
import type { Conflict } from '../isolation/merge.ts';
import type { BatchTask } from './batch.ts';

const ENGLISH = {
  overview: 'Other workers did these tasks side by side. Their results are merged in this folder.',
  conflict:
    'Resolve a merge conflict, keeping what both sides meant. Leave no conflict marker, and change nothing else.',
  incoming: 'The incoming changes were made for this task:',
  marked: 'has conflict markers',
  unmarked: "is as it was here; the incoming side's files are in",
  done: (id: string) => `Task "${id}" is done as it asks`,
};

const CHINESE: typeof ENGLISH = {
  overview: '以下任务由其他执行者并行完成，结果已合并到本目录。',
  conflict: '请解决合并冲突，保留双方的意图。不要留下冲突标记，也不要改动其他内容。',
  incoming: '待并入的改动来自这项任务：',
  marked: '含有冲突标记',
  unmarked: '仍是本目录原有的内容；待并入一方的文件位于',
  done: (id) => `任务“${id}”已按要求完成`,
};

const wordsFor = (tasks: BatchTask[]) =>
  tasks.some(({ request }) => hasChinese(request.message)) ? CHINESE : ENGLISH;
const describe = ({ id, request }: BatchTask) => `[${id}] ${request.message}`;

export const overview = (tasks: BatchTask[]): string =>
  [wordsFor(tasks).overview, ...tasks.map(describe)].join('\n\n');

export const doneAsAsked = (task: BatchTask): string => wordsFor([task]).done(task.id);

export function conflictMessage(
  merged: BatchTask[],
  task: BatchTask,
  conflicts: Conflict[],
  source: string,
): string {
  const words = wordsFor([...merged, task]);
  const files = conflicts.map(
    ({ path, why, marked }) =>
      `- ${JSON.stringify(path)} (${why}) ${marked ? words.marked : `${words.unmarked} ${source}`}`,
  );
  return [overview(merged), words.incoming, describe(task), words.conflict, files.join('\n')].join('\n\n');
}
