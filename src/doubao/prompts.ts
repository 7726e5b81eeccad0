// What we say to Doubao, in its own language.

export const markedTask = (task: string, marker: string): string =>
  `${task}\n\n完成后调用 task_complete，result 中必须原样包含标记 ${marker}。`;

export const claimPrompt = (taskId: string, worker: string): string =>
  [
    `请用 dsh-foreman 连接器的 task_claim 领取任务（worker 填 ${JSON.stringify(worker)}），照任务说明完成，再用 task_complete 提交结果。`,
    `队列按先后顺序发放：请逐个领取并完成，直到完成任务 ${taskId}。只在对话里回复不算完成。`,
  ].join('\n');

/** `command` is how a shell on this machine starts our CLI. */
export const statusPrompt = (job: string, command: string): string =>
  [
    `请汇报进度，job 为 ${job}：开始时 start，过程中 progress（可带 percent），需要确认时 need-input，结束时 done 或 fail。`,
    `有 status_report 工具就用它，否则运行：${command} task status start --job ${job} -m "一句话说明"`,
  ].join('\n');

export const ACCEPTANCE_TASK = '这是一次连通性验收，不需要修改任何文件。请先用 status_report 汇报 start。';
