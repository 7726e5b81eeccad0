import type { RunServices } from '../context.ts';
import { contentsGone } from '../../evidence/snapshots/objects.ts';
import { reversed, type Update, updatesOf } from '../../evidence/snapshots/versions.ts';
import { findObstacles, lastWrite, writeAll } from '../../evidence/snapshots/write.ts';
import { SECOND } from '../../shared/duration.ts';
import { ForemanError } from '../../shared/errors.ts';
import { listFiles } from '../../shared/file-list.ts';
import { existingFolder } from '../folders.ts';
import { type Copy, latestApplyOf, writeOwner } from '../isolation/copy.ts';
import { allChanges, hasEnded } from '../run.ts';
import { endedRun, idleCopy } from './ended-run.ts';
import { type Reversal, reversalAfter } from './reversal.ts';
import { selectPaths } from './selection.ts';

// File times come from a clock that lags by up to a tick.
const CLOCK_SLACK_MS = SECOND / 50;

interface RevertRequest {
  run_id: string;
  paths?: string[];
  undo?: boolean;
  skip_changed?: boolean;
  person_edits?: boolean;
}

/** What a run did to the user's folder. */
interface Deed {
  /** Names its revert in the snapshot store. */
  owner: string;
  folder: string;
  at: number;
  updates(): Update[];
  /** Paths that a person changed meanwhile, and that are not to be reverted. */
  spared: string[];
  /** The paths that a whole revert covers. */
  paths: string[];
  reversal: Reversal | undefined;
  remember(reversal: Reversal | undefined): void;
}

const pathsOf = (items: { path: string }[]) => items.map(({ path }) => path);

function deedInPlace(services: RunServices, { run_id, paths, person_edits }: RevertRequest): Deed {
  const run = endedRun(services, run_id);
  const unasked = person_edits ? allChanges(run) : run.evidence.changes;
  const changes = paths?.length ? selectPaths(allChanges(run), paths, run.cwd) : unasked;
  const chosen = new Set(changes);
  return {
    owner: `revert ${run.id}`,
    folder: run.cwd,
    at: run.startedAt ?? run.createdAt,
    updates: () => changes.flatMap(updatesOf),
    spared: pathsOf(run.evidence.personChanges.filter((change) => !chosen.has(change))),
    paths: pathsOf(run.evidence.changes.flatMap(updatesOf)),
    reversal: run.reversal,
    remember(reversal) {
      // It may have been resumed meanwhile.
      const latest = services.runs.get(run.id);
      if (hasEnded(latest)) services.store.save({ ...latest, reversal });
    },
  };
}

function deedOfApply({ snapshots, copies }: RunServices, { run_id, paths }: RevertRequest, copy: Copy): Deed {
  const index = latestApplyOf(copy, run_id);
  const application = copy.applications[index];
  if (!application) {
    throw new ForemanError(
      'conflict',
      `${run_id} worked in a copy and was not applied by itself, so there is nothing to revert. Discard it, or revert its batch.`,
    );
  }
  const owner = writeOwner(copy, index);
  const applied = lastWrite(snapshots.objects, owner);
  if (!applied) throw contentsGone();
  return {
    owner: `revert ${owner}`,
    folder: copy.place.project,
    at: application.at,
    updates: () => (paths?.length ? selectPaths(applied, paths, copy.place.project) : applied),
    spared: [],
    paths: pathsOf(applied),
    reversal: application.reversal,
    remember: (reversal) =>
      copies.update(copy.place, ({ applications }) => (applications[index] = { ...application, reversal })),
  };
}

function lastRevert(
  { snapshots }: RunServices,
  { run_id, paths }: RevertRequest,
  { owner, folder }: Deed,
): Update[] {
  const updates = lastWrite(snapshots.objects, owner);
  if (updates) return paths?.length ? selectPaths(updates, paths, folder) : updates;
  throw new ForemanError('conflict', `No revert of ${run_id} is on record, so there is none to undo.`);
}

/** Takes back what a run, or its apply, did to the user's folder; or with `undo`, takes back the latest revert. */
export function revertRun(request: RevertRequest, services: RunServices) {
  const { snapshots } = services;
  const { run_id, undo = false } = request;
  return snapshots.writing(async () => {
    const copy = idleCopy(services, run_id);
    const deed = copy ? deedOfApply(services, request, copy) : deedInPlace(services, request);
    const { folder } = deed;
    existingFolder(folder);
    const wanted = (undo ? lastRevert(services, request, deed) : deed.updates()).map(reversed);
    const obstacles = await snapshots.use((objects) => findObstacles(objects, folder, wanted));
    if (obstacles.length > 0 && !request.skip_changed) {
      throw new ForemanError(
        'conflict',
        `Nothing was changed, because of ${listFiles(obstacles)}. Name the paths to restore, or restore all the others with --skip-changed (skip_changed).`,
      );
    }
    const skipped = new Set(pathsOf(obstacles));
    const updates = wanted.filter(({ path }) => !skipped.has(path));
    const written = await snapshots.use((objects) =>
      writeAll(objects, {
        owner: undo ? `undo ${deed.owner}` : deed.owner,
        folder,
        updates,
        keepFoldersFrom: undo ? 0 : deed.at - CLOCK_SLACK_MS,
      }),
    );
    deed.remember(reversalAfter(deed.reversal, pathsOf(updates), deed.paths, undo));
    return {
      run_id,
      undo,
      restored: written.flatMap(({ path, to }) => (to ? [path] : [])),
      removed: written.flatMap(({ path, to }) => (to ? [] : [path])),
      skipped: obstacles,
      person_edits: undo ? [] : deed.spared,
    };
  });
}
