import { writeAll } from '../../evidence/snapshots/write.ts';
import type { FileChange } from '../../evidence/types.ts';
import { ForemanError } from '../../shared/errors.ts';
import type { RunResources } from '../context.ts';
import { existingFolder } from '../folders.ts';
import { listFiles } from '../../shared/file-list.ts';
import { type CopyPlace, isApplied, writeOwner } from './copy.ts';
import { planMerge } from './merge.ts';

/** Merges a copy's unapplied work into the user's folder, all of it or none, and returns that work. */
export function applyCopy({ copies, snapshots }: RunResources, place: CopyPlace): Promise<FileChange[]> {
  return snapshots.writing(async () => {
    const copy = copies.requireKept(place);
    const { changes, upTo } = await copies.unapplied(copy);
    if (changes.length === 0) return changes;
    const folder = place.project;
    existingFolder(folder);
    const { updates, conflicts } = await snapshots.use((objects) =>
      planMerge(objects, changes, place.folder, folder),
    );
    if (conflicts.length > 0) {
      throw new ForemanError(
        'conflict',
        `Nothing was applied, because of conflicts in ${listFiles(conflicts)}. The work stays in ${place.folder}. Settle them on either side, or ask session ${copy.sessionId} to, and apply again.`,
      );
    }
    const at = Date.now();
    const owner = writeOwner(copy, copy.applications.length);
    await snapshots.use((objects) => writeAll(objects, { owner, folder, updates }));
    const runs = copy.runs.filter((runId) => !isApplied(copy, runId));
    copies.update(place, ({ applications }) =>
      applications.push({ runs: runs.length > 0 ? runs : copy.runs.slice(-1), upTo, at }),
    );
    return changes;
  });
}
