import type { RunServices } from '../context.ts';
import { ForemanError } from '../../shared/errors.ts';
import type { Copy } from '../isolation/copy.ts';
import { hasEnded, type Run } from '../run.ts';

const stillRunning = (id: string) =>
  new ForemanError('conflict', `${id} is still running. Wait for it or cancel it first.`);

export function endedRun({ runs }: RunServices, id: string): Run {
  const run = runs.leaderOf(runs.get(id));
  if (!hasEnded(run)) throw stillRunning(run.id);
  return run;
}

/** The copy that a run worked in, which is found even after the run itself has expired. No run may be using it. */
export function idleCopy(services: RunServices, id: string): Copy | undefined {
  const { copies, runs } = services;
  const copy = copies.ofRun(id) ?? copies.ofRun(endedRun(services, id).id);
  const user = runs
    .active()
    .find(({ run }) => copy?.runs.includes(run.id) || run.batch?.tasks.some(({ runId }) => runId === id));
  if (user) throw stillRunning(user.run.id);
  return copy;
}
