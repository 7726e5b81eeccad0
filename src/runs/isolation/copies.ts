import { randomBytes } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { repositoryAround } from '../../evidence/snapshots/repository.ts';
import { RuleReader } from '../../evidence/snapshots/rules.ts';
import type { SnapshotStore } from '../../evidence/snapshots/store.ts';
import type { FileChange, SnapshotId } from '../../evidence/types.ts';
import { killSessionProcesses } from '../../harness/processes.ts';
import { DAY } from '../../shared/duration.ts';
import { ForemanError, messageOf } from '../../shared/errors.ts';
import { isInside } from '../../shared/paths.ts';
import { openDatabase } from '../../store/database.ts';
import type { RunResult } from '../result.ts';
import { allChanges, firstSnapshot, type Run } from '../run.ts';
import { appliedSoFar, type Copy, type CopyPlace, isApplied, latestApplyOf } from './copy.ts';
import { materialize } from './materialize.ts';
import { removeTree } from './remove.ts';

const MIGRATIONS = ['CREATE TABLE copies (id TEXT PRIMARY KEY, record TEXT NOT NULL)'];
/** How long a copy with nothing left to apply stays for follow-ups. */
const IDLE_LIFE_MS = DAY;

const pathsOf = (changes: FileChange[]) =>
  changes.flatMap(({ path, from }) => (from ? [path, from] : [path]));

/** The private copies of projects in which isolated runs work. */
export class Copies {
  readonly #home: string;
  readonly #snapshots: SnapshotStore;
  #opened: DatabaseSync | undefined;

  constructor(home: string, snapshots: SnapshotStore) {
    this.#home = realpathSync.native(home);
    this.#snapshots = snapshots;
  }

  /** A snapshot to make copies of a project from. */
  async picture(project: string, signal?: AbortSignal): Promise<SnapshotId> {
    return this.#snapshots.take(await this.#rootOf(project), { signal });
  }

  /** Copies a project as it is now, or as `source` has it. */
  async create(project: string, source?: SnapshotId): Promise<CopyPlace> {
    const id = randomBytes(5).toString('hex');
    const projectRoot = await this.#rootOf(project);
    // The same name, since tools derive names from their folder's.
    const root = join(this.#home, 'copies', id, basename(projectRoot));
    const copy: Copy = {
      place: { id, project, projectRoot, root, folder: join(root, relative(projectRoot, project)) },
      source: source ?? (await this.#snapshots.take(projectRoot)),
      runs: [],
      worked: [],
      applications: [],
      usedAt: Date.now(),
    };
    this.#save(copy);
    try {
      await this.#snapshots.use((objects) => materialize(objects, copy.source, projectRoot, root));
      return copy.place;
    } catch (error) {
      await this.remove(copy.place);
      const message = `${projectRoot} could not be copied (${messageOf(error)}). Check the free space in ${this.#home}.`;
      throw new ForemanError('unavailable', message, { cause: error });
    }
  }

  get({ id }: CopyPlace): Copy {
    const [copy] = this.#select('id = ?', id);
    if (!copy) throw new ForemanError('not_found', `The copy ${id} is no longer known. Send the task again.`);
    return copy;
  }

  ofRun(runId: string): Copy | undefined {
    return this.#select("EXISTS (SELECT 1 FROM json_each(record, '$.runs') WHERE value = ?)", runId)[0];
  }

  ofSession(sessionId: string): Copy | undefined {
    return this.#select("record ->> 'sessionId' = ?", sessionId)[0];
  }

  /** Where a run's work is now, as callers see it. */
  describe({ id, copy: place, batch, reversal }: Run): Pick<RunResult, 'isolation' | 'reverted'> {
    const [copy] = place ? this.#select('id = ?', place.id) : [];
    if (!copy) return { reverted: reversal?.extent };
    const applied = isApplied(copy, id);
    return {
      isolation: {
        copy: copy.removed ? null : copy.place.folder,
        applied,
        apply_error: copy.applications.length > 0 ? undefined : batch?.applyError,
      },
      reverted: copy.applications[latestApplyOf(copy, id)]?.reversal?.extent,
    };
  }

  /** Those that are still on disk. */
  kept(): Copy[] {
    return this.#select("record ->> 'removed' IS NULL");
  }

  /** Throws unless the files are still there. */
  requireKept(place: CopyPlace): Copy {
    const copy = this.get(place);
    if (!copy.removed) return copy;
    throw new ForemanError(
      'conflict',
      `The copy of ${place.project} that this work was in has been merged, applied or discarded, and is gone. Send a new task.`,
    );
  }

  update(place: CopyPlace, change: (copy: Copy) => void): void {
    const copy = this.get(place);
    change(copy);
    this.#save({ ...copy, usedAt: Date.now() });
  }

  enlist({ id, sessionId }: Run, place: CopyPlace): void {
    this.update(place, (copy) => {
      copy.sessionId ??= sessionId;
      if (!copy.runs.includes(id)) copy.runs.push(id);
    });
  }

  /** Notes the paths that a run has worked on so far. Whatever else is in its copy by now, checks wrote. */
  async record(run: Run, place: CopyPlace): Promise<void> {
    const start = firstSnapshot(run);
    if (start === undefined) return;
    const { base = start } = this.get(place);
    const seen = await this.#snapshots.take(place.folder, { rulesFrom: base });
    this.update(place, (copy) => {
      Object.assign(copy, {
        base,
        seen,
        worked: [...new Set([...copy.worked, ...pathsOf(allChanges(run))])],
      });
    });
  }

  /** Notes what was done in a copy outside any run: by hand, or from Harness's window. Call it before checks run there. */
  async recordEdits(place: CopyPlace): Promise<void> {
    const { changes } = await this.unapplied(this.get(place));
    this.update(place, (copy) => (copy.worked = [...new Set([...copy.worked, ...pathsOf(changes)])]));
  }

  /** The work in a copy that the user's folder has not been given, and the state of the copy that it leads to. */
  async unapplied(copy: Copy): Promise<{ changes: FileChange[]; upTo: SnapshotId }> {
    const before = appliedSoFar(copy);
    if (!before || !copy.seen || copy.removed || !existsSync(copy.place.folder)) {
      return { changes: [], upTo: copy.source };
    }
    const upTo = await this.#snapshots.take(copy.place.folder, { rulesFrom: copy.base });
    const since = await this.#snapshots.changes([{ before: copy.seen, after: upTo }]);
    const worked = new Set([...copy.worked, ...pathsOf(since)]);
    const all = await this.#snapshots.changes([{ before, after: upTo }]);
    return { changes: all.filter((change) => pathsOf([change]).some((path) => worked.has(path))), upTo };
  }

  /** Marks the copy as gone at once. If deleting its files is cut short, `tidy` finishes it. */
  async remove(place: CopyPlace): Promise<void> {
    this.update(place, (copy) => (copy.removed = true));
    const { sessionId } = this.get(place);
    if (sessionId) await killSessionProcesses(sessionId);
    await this.#snapshots.use(() => removeTree(dirname(place.root)));
    this.#snapshots.forget(place.root);
  }

  /** Removes a copy unless somebody has changed or used it since its run ended. */
  async removeIfUntouched({ place, base, seen, usedAt }: Copy): Promise<void> {
    const isUntouched = !seen || seen === (await this.#snapshots.take(place.folder, { rulesFrom: base }));
    if (isUntouched && this.get(place).usedAt === usedAt) await this.remove(place);
  }

  /** Removes the idle copies that hold no unapplied work, and forgets removed ones after `recordLifeMs`. */
  async tidy(active: Run[], recordLifeMs: number): Promise<void> {
    for (const copy of this.#select("record ->> 'usedAt' < ?", Date.now() - IDLE_LIFE_MS)) {
      const { place, removed, usedAt } = copy;
      try {
        const isSpent = removed
          ? existsSync(dirname(place.root))
          : (await this.unapplied(copy)).changes.length === 0;
        const isInUse = active.some(({ id }) => copy.runs.includes(id));
        if (isSpent && !isInUse && this.get(place).usedAt === usedAt) await this.remove(place);
        else if (removed && usedAt < Date.now() - recordLifeMs) {
          this.#db.prepare('DELETE FROM copies WHERE id = ?').run(place.id);
        }
      } catch (error) {
        console.error(`Could not tidy ${place.root}: ${messageOf(error)}`);
      }
    }
  }

  close(): void {
    this.#opened?.close();
  }

  /** A package needs the repository around it, for shared dependencies and settings, unless that has no say there. */
  async #rootOf(project: string): Promise<string> {
    const root = repositoryAround(project)?.root;
    if (root === undefined || root === project || isInside(root, this.#home)) return project;
    const { repository } = await this.#snapshots.use((objects) => new RuleReader(objects).top(project));
    return repository ? root : project;
  }

  #save(copy: Copy): void {
    const { place, removed, base, seen, applications } = copy;
    const needed = [base, seen, ...applications.map(({ upTo }) => upTo)].filter((id) => id !== undefined);
    this.#snapshots.pin(place.id, removed ? [] : needed);
    this.#db.prepare('INSERT OR REPLACE INTO copies VALUES (?, ?)').run(place.id, JSON.stringify(copy));
  }

  #select(condition: string, ...values: (string | number)[]): Copy[] {
    return this.#db
      .prepare(`SELECT record FROM copies WHERE ${condition}`)
      .all(...values)
      .map(({ record }) => JSON.parse(String(record)) as Copy);
  }

  get #db(): DatabaseSync {
    return (this.#opened ??= openDatabase(join(this.#home, 'copies.db'), MIGRATIONS));
  }
}
