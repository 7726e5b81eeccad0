import type { SetupChoices } from '../operations/setup.ts';
import type { Client } from './clients.ts';
import { planAdd, planRemove, type FileEdit } from './config/edit.ts';
import { editRecords } from './config/journal.ts';
import type { Launch } from './launch.ts';
import type { Machine } from './machine.ts';

export interface SetupContext {
  machine: Machine;
  /** Our own home. */
  home: string;
  /** How to start our stable copy. A step adds its own arguments. */
  launch: Launch;
  /** The clients to act on: those named, else the installed ones; for `uninstall`, all. */
  clients: Client[];
  /** The project's folder, if the clients' project files are meant. */
  project?: string;
  /** Steps also cover the files that they edited earlier, wherever those are. */
  everywhere?: boolean;
  /** Empty for `uninstall` and `doctor`. */
  choices: SetupChoices;
}

interface Applied {
  /** Where the file's earlier text is kept. */
  backup?: string;
}

/** What a step would do. Making a plan changes nothing; a plan or an `apply` that throws fails that step alone. */
export type Plan =
  | { change: string; apply(): Applied | void | Promise<Applied | void> }
  /** `kept`: something that is not ours stands there. `manual`: only the user can do it, and `detail` says how. */
  | { status: 'unchanged' | 'kept' | 'manual'; detail?: string };

/** One thing that `setup` can put in place and `uninstall` can take away. */
export interface Step {
  /** Never changes between versions, because the journal of edits is keyed by it. */
  id: string;
  title: string;
  /** The file or folder that it changes. */
  target?: string;
  /** The client that it belongs to. `uninstall --client` undoes only that client's steps. */
  client?: string;
  /** The id of an earlier step, without which this one is not done. */
  needs?: string;
  /**
   * Makes the step optional. `wanted` true does it, false undoes it, and undefined leaves it as it is; on a terminal the
   * user is then asked `question`, once for all the steps of that input field, and a yes sets the field to true.
   */
  choice?: { field: keyof SetupChoices; wanted: boolean | undefined; question?: string };
  plan(): Plan | Promise<Plan>;
  planUndo(): Plan | Promise<Plan>;
}

export type StepSource = (context: SetupContext) => Step[];

type FileStep = Omit<Step, 'plan' | 'planUndo' | 'target'> &
  FileEdit & { /** Such as "the Stop hook". */ what: string };

/** A step that owns one part of a file, with the backup, the last-moment check and the exact undo. */
export const fileStep = ({ home }: SetupContext, step: FileStep): Step => ({
  ...step,
  target: step.file,
  plan: () => planAdd(home, step, `write ${step.what}`),
  planUndo: () => planRemove(home, step, `remove ${step.what}`),
});

/**
 * The file that a step means now. For `uninstall`, also every file that it edited earlier:
 * in a project, or under another value of a variable such as `CODEX_HOME`.
 */
export function filesOf(context: SetupContext, id: string, file?: string): string[] {
  const earlier = context.everywhere
    ? editRecords(context.home).flatMap((record) => (record.step === id ? [record.file] : []))
    : [];
  return [...new Set([...(file === undefined ? [] : [file]), ...earlier])];
}
