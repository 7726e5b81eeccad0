// What the plugin's two halves say to each other.
import type { z } from 'zod';
import type * as control from '../operations/control.ts';
import type * as delegate from '../operations/delegate.ts';
import type { Operation } from '../operations/operation.ts';
import type * as panel from '../operations/panel.ts';
import type * as taskStatus from '../operations/task-status.ts';
import type * as tasks from '../operations/tasks.ts';
import type * as usage from '../operations/usage.ts';
import type { Overview } from '../overview/types.ts';
import type { Notice } from '../setup/notice.ts';

export const PANEL_ROUTE = 'dsh-foreman';

interface Operations {
  dsh_status: typeof delegate.status;
  dsh_cancel: typeof control.cancel;
  dsh_usage: typeof usage.usage;
  task_show: typeof tasks.taskShow;
  task_cancel: typeof tasks.taskCancel;
  status_report: typeof taskStatus.statusReport;
  status_reports: typeof taskStatus.statusReports;
  panel_setup: typeof panel.panelSetup;
  panel_uninstall: typeof panel.panelUninstall;
  panel_doubao_settings: typeof panel.panelDoubaoSettings;
  panel_doubao_sample: typeof panel.panelDoubaoSample;
  panel_doubao_work_mode: typeof panel.panelDoubaoWorkMode;
}

export type CallName = keyof Operations;
export type Call<Name extends CallName> =
  Operations[Name] extends Operation<infer Schema, infer Output>
    ? { input: z.input<Schema>; output: Output }
    : never;

/** All that the page may ask. Nothing here sends a task, answers for a person or drives Doubao freely. */
export const ALLOWED: Record<CallName, true> = {
  dsh_status: true,
  dsh_cancel: true,
  dsh_usage: true,
  task_show: true,
  task_cancel: true,
  status_report: true,
  status_reports: true,
  panel_setup: true,
  panel_uninstall: true,
  panel_doubao_settings: true,
  panel_doubao_sample: true,
  panel_doubao_work_mode: true,
};

/** One event of the stream. `stopped` means that no daemon is running. */
export type Push = { overview: Overview } | { stopped: true } | { error: string } | { notice: Notice };
