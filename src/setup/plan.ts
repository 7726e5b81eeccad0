// Turning steps into a plan, and carrying it out.
import type { Row } from '../operations/setup.ts';
import { messageOf } from '../shared/errors.ts';
import type { Plan, Step } from './step.ts';

export interface PlannedStep {
  step: Step;
  isUndo: boolean;
  row: Row;
}

const rowOf = ({ id, title, target, client, choice }: Step, status: Row['status'], detail?: string): Row => ({
  id,
  title,
  target,
  client,
  choice: choice?.field,
  status,
  detail,
});

async function planOrDo(
  step: Step,
  isUndo: boolean,
  onChange: (plan: Extract<Plan, { change: string }>) => Promise<Row>,
) {
  try {
    const plan = await (isUndo ? step.planUndo() : step.plan());
    return 'status' in plan ? rowOf(step, plan.status, plan.detail) : await onChange(plan);
  } catch (error) {
    return rowOf(step, 'failed', messageOf(error));
  }
}

export async function planStep(step: Step, isUndo = false): Promise<PlannedStep> {
  const row = await planOrDo(step, isUndo, async ({ change }) => rowOf(step, 'planned', change));
  return { step, isUndo, row };
}

/** Carries out what was planned. Each step plans again first, since an earlier one may have edited the same file. */
export async function carryOut(planned: PlannedStep[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const { step, isUndo, row } of planned) {
    // A step rests on the one that it needs: that one is done first, and undone last.
    const blocker = planned.find(
      (other, index) =>
        rows[index]?.status === 'failed' &&
        (isUndo ? other.step.needs === step.id : step.needs === other.step.id),
    )?.step;
    if (row.status !== 'planned') rows.push(row);
    else if (blocker)
      rows.push(rowOf(step, 'failed', `Not done, because the step "${blocker.title}" failed.`));
    else
      rows.push(
        await planOrDo(step, isUndo, async (plan) => ({
          ...rowOf(step, 'done', plan.change),
          ...(await plan.apply()),
        })),
      );
  }
  return rows;
}
