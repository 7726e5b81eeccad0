import type { RunServices } from '../context.ts';
import type { SnapshotStore } from '../../evidence/snapshots/store.ts';
import type { FileChange } from '../../evidence/types.ts';
import { ForemanError } from '../../shared/errors.ts';
import { plural } from '../../shared/text.ts';
import { endedRun } from './ended-run.ts';
import { selectPaths } from './selection.ts';

const PAGE_LENGTH = 16_000;
const MAX_WHOLE_LENGTH = 64 * 1024 * 1024;

interface DiffRequest {
  run_id: string;
  paths?: string[];
  page: number;
  all?: boolean;
}

/** For an isolated run, what `apply` would bring; once that is done, or for any other run, its own changes. */
async function changesOf(services: RunServices, id: string) {
  const copy = services.copies.ofRun(id);
  const isBusy = services.runs.active().some(({ run }) => copy?.runs.includes(run.id));
  const { changes = [] } = copy && !isBusy ? await services.copies.unapplied(copy) : {};
  if (copy && changes.length > 0) return { folder: copy.place.project, changes, personChanges: [] };
  const { cwd, copy: place, evidence } = endedRun(services, id);
  return { folder: place?.project ?? cwd, ...evidence };
}

/** Pages end between files where a file fits, else between lines. Only those that are asked for get made. */
async function* pagesOf(changes: FileChange[], snapshots: SnapshotStore, length: number) {
  let text = '';
  for (const change of changes) {
    const patch = await snapshots.patch(change);
    if (text !== '' && text.length + patch.length > length && patch.length <= length) {
      yield text;
      text = '';
    }
    for (text += patch; text.length > length;) {
      const end =
        text.lastIndexOf('\n', length - 1) + 1 ||
        length - Number(/[\uDC00-\uDFFF]/.test(text.charAt(length)));
      yield text.slice(0, end);
      text = text.slice(end);
    }
  }
  yield text;
}

export async function diffRun({ run_id, paths, page, all }: DiffRequest, services: RunServices) {
  const { folder, changes, personChanges } = await changesOf(services, run_id);
  const shown = paths?.length ? selectPaths([...changes, ...personChanges], paths, folder) : changes;
  const pages = pagesOf(shown, services.snapshots, all ? MAX_WHOLE_LENGTH : PAGE_LENGTH);
  let number = 0;
  for await (const diff of pages) {
    if (++number < page) continue;
    const next_page = (await pages.next()).done ? null : page + 1;
    const person_edits = paths?.length ? [] : personChanges.map(({ path }) => path);
    return { run_id, files: shown.length, page, next_page, diff, person_edits };
  }
  throw new ForemanError(
    'invalid_input',
    `The diff has only ${plural(number, 'page')}. Ask for one of those.`,
  );
}
