// What the plugin's two halves say to each other.
import type { z } from 'zod';
import type { Backend } from '../harness/host.ts';
import type * as control from '../operations/control.ts';
import type * as delegate from '../operations/delegate.ts';
import type { doctor } from '../operations/doctor.ts';
import type * as harness from '../operations/harness.ts';
import type { Operation } from '../operations/operation.ts';
import type * as outcome from '../operations/outcome.ts';
import type * as panel from '../operations/panel.ts';
import type { SetupReport } from '../operations/setup.ts';
import type * as taskStatus from '../operations/task-status.ts';
import type * as tasks from '../operations/tasks.ts';
import type * as usage from '../operations/usage.ts';
import type { Overview } from '../overview/types.ts';
import type { Notice } from '../setup/notice.ts';

export const PANEL_ROUTE = 'dsh-foreman';

interface Operations {
  dsh_status: typeof delegate.status;
  dsh_cancel: typeof control.cancel;
  dsh_diff: typeof outcome.diff;
  dsh_revert: typeof outcome.revert;
  dsh_apply: typeof outcome.apply;
  dsh_discard: typeof outcome.discard;
  dsh_usage: typeof usage.usage;
  task_show: typeof tasks.taskShow;
  task_cancel: typeof tasks.taskCancel;
  status_report: typeof taskStatus.statusReport;
  status_reports: typeof taskStatus.statusReports;
  window_url: typeof harness.windowUrl;
  panel_doubao_settings: typeof panel.panelDoubaoSettings;
  panel_doubao_sample: typeof panel.panelDoubaoSample;
  panel_doubao_work_mode: typeof panel.panelDoubaoWorkMode;
}

export const SETUP_CHOICES = ['approve', 'helpers', 'hooks', 'skill', 'path', 'replace'] as const;

type Signature<Of> =
  Of extends Operation<infer Schema, infer Output> ? { input: z.input<Schema>; output: Output } : never;

/** These need no daemon, or stop it, so the plugin runs them as a terminal would. */
export interface Commands {
  start: { input: object; output: object };
  doctor: { input: object; output: Signature<typeof doctor>['output'] };
  list: { input: object; output: SetupReport };
  register: { input: { client: string }; output: SetupReport };
  choose: { input: { choice: (typeof SETUP_CHOICES)[number]; on: boolean }; output: SetupReport };
  uninstall: { input: object; output: SetupReport };
}

export type Calls = { [Name in keyof Operations]: Signature<Operations[Name]> } & Commands;

/** All that the page may ask of the daemon. Nothing here sends a task, answers for a person or drives Doubao freely. */
export const ALLOWED: Record<keyof Operations, true> = {
  dsh_status: true,
  dsh_cancel: true,
  dsh_diff: true,
  dsh_revert: true,
  dsh_apply: true,
  dsh_discard: true,
  dsh_usage: true,
  task_show: true,
  task_cancel: true,
  status_report: true,
  status_reports: true,
  window_url: true,
  panel_doubao_settings: true,
  panel_doubao_sample: true,
  panel_doubao_work_mode: true,
};

/** One event of the stream. `backend` is this Harness's own kind; `stopped` means that no daemon is running. */
export type Push =
  | { overview: Overview; backend: Backend }
  | { stopped: true }
  | { error: string }
  | { notice: Notice };
