// What a caller can do with the work that waits in a copy.
import type { RunServices } from '../context.ts';
import { ForemanError } from '../../shared/errors.ts';
import { applyCopy } from '../isolation/apply.ts';
import { changeLists } from '../result.ts';
import { endedRun, idleCopy } from './ended-run.ts';

const notIsolated = (id: string) =>
  new ForemanError(
    'conflict',
    `${id} has no copy of its own: whatever it changed is already in your folder. Take that back with revert.`,
  );

export async function applyRun(run_id: string, services: RunServices) {
  const copy = idleCopy(services, run_id);
  if (!copy) throw notIsolated(run_id);
  const changes = await applyCopy(services, copy.place);
  return { run_id, cwd: copy.place.project, files: changes.length, changes: changeLists(changes) };
}

/** Deletes a run's copy, and for a batch those of its tasks. */
export async function discardRun(run_id: string, services: RunServices) {
  const own = idleCopy(services, run_id);
  const tasks = (own ? services.store.get(run_id) : endedRun(services, run_id))?.batch?.tasks;
  if (!own && !tasks) throw notIsolated(run_id);
  const copies = [own, ...(tasks ?? []).map(({ runId }) => runId && idleCopy(services, runId))];
  const places = new Map(
    copies.flatMap((copy) => (copy && !copy.removed ? [[copy.place.id, copy.place]] : [])),
  );
  await Promise.all(places.values().map((place) => services.copies.remove(place)));
  return { run_id, discarded: [...places.values()].map(({ root }) => root) };
}

export async function listCopies({ copies }: RunServices) {
  const listed = [];
  for (const copy of copies.kept()) {
    listed.push({
      run_id: copy.runs.at(-1) ?? null,
      cwd: copy.place.project,
      copy: copy.place.folder,
      unapplied_files: (await copies.unapplied(copy)).changes.length,
      used_at: new Date(copy.usedAt).toISOString(),
    });
  }
  return listed;
}
