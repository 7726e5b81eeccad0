// What we say to the worker. It shows in the user's window, so it follows the language of the task.
import { clip, hasChinese, joined } from '../shared/text.ts';
import type { CheckResult, Prompt, Requirement, Task } from './run.ts';

const LISTED_TESTS = 15;
const GOAL = /^\/goal\s+(\S.*)$/s;

const ENGLISH = {
  requirements: 'Requirements:',
  checks: 'When you finish, these commands will be run and must pass. Do not weaken tests to get there:',
  scope: 'Change only files that match:',
  copy: 'Your working folder is a private copy. Work only there, and read any path in the original as the same path in the copy. The original:',
  team: 'Do this with an agent team: split the work among teammates.',
  resume:
    'Harness was restarted while you worked. Look at where things stand, then finish the task. Do not redo what is done.',
  repair:
    'Your work was measured and is not done yet. Fix the causes below. Do not skip, delete or weaken tests.',
  failed: 'This check failed:',
  timedOut: 'It ran out of time.',
  passedBefore: 'It passed before your change.',
  failedBefore: 'It also failed before your change.',
  chosen:
    'It was not run before your change: fix only what your change broke, and leave other failures alone.',
  fresh: 'Newly failing:',
  old: 'Already failing before your change:',
  unmet: 'A reviewer found these requirements unmet:',
};

const CHINESE: typeof ENGLISH = {
  requirements: '需求：',
  checks: '完成后将运行以下命令，必须全部通过。不要为此削弱测试：',
  scope: '只能修改匹配以下模式的文件：',
  copy: '你的工作目录是一份独立副本。只在副本中工作，原目录中的路径一律对应到副本中的相同路径。原目录：',
  team: '请使用智能体团队完成：把工作分给队友。',
  resume: 'Harness 在你工作期间重启了。请先查看当前进展，再完成任务，不要重做已完成的部分。',
  repair: '经检查，任务尚未完成。请修复下列问题，不要跳过、删除或削弱测试。',
  failed: '这项检查未通过：',
  timedOut: '运行超时。',
  passedBefore: '它在你修改之前是通过的。',
  failedBefore: '它在你修改之前也未通过。',
  chosen: '修改之前没有运行过它：只修复你的改动造成的失败，其他失败不要处理。',
  fresh: '新出现的失败：',
  old: '修改之前就已失败：',
  unmet: '审查发现以下需求未满足：',
};

const wordsFor = ({ message }: Task) => (hasChinese(message) ? CHINESE : ENGLISH);
const section = (heading: string, items: string[] = []) =>
  items.length > 0 ? [heading, ...items.map((item) => `- ${item}`)].join('\n') : '';

function fenced(text: string): string {
  const longestRun = Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}\n${text}\n${fence}`;
}

export const goalOf = (message: string): string | undefined => GOAL.exec(message.trim())?.[1];

export function taskPrompt(task: Task, sender: string): Prompt {
  const words = wordsFor(task);
  const goal = goalOf(task.message);
  const parts = [
    goal ?? task.message,
    section(words.requirements, task.requirements),
    section(words.checks, task.checks),
    section(words.scope, task.scope),
    task.team && words.team,
    task.copyOf && `${words.copy} ${task.copyOf}`,
  ];
  return { sender, text: joined(parts, '\n\n'), goal: goal !== undefined };
}

export const resumePrompt = (task: Task): Prompt => ({ sender: 'foreman', text: wordsFor(task).resume });

export function repairPrompt(task: Task, checks: CheckResult[], unmet: Requirement[]): Prompt {
  const words = wordsFor(task);
  const describe = (check: CheckResult) =>
    joined(
      [
        `${words.failed} ${check.command}${check.directory ? ` (${check.directory})` : ''}`,
        check.timed_out && words.timedOut,
        check.baseline === 'passed' && words.passedBefore,
        check.baseline === 'failed' && words.failedBefore,
        check.chosen && words.chosen,
        section(words.fresh, check.new_failures?.slice(0, LISTED_TESTS)),
        section(words.old, check.old_failures?.slice(0, LISTED_TESTS)),
        check.output_tail && fenced(check.output_tail),
      ],
      '\n',
    );
  const rows = unmet.map(({ text, reason }) => (reason ? `${text}\n  ${clip(reason, 600)}` : text));
  return {
    sender: 'foreman',
    text: joined([words.repair, ...checks.map(describe), section(words.unmet, rows)], '\n\n'),
  };
}
