import { existsSync, realpathSync } from 'node:fs';
import { sep } from 'node:path';
import { ForemanError } from '../../shared/errors.ts';
import type { FileChange, FileState, FolderView, SnapshotId, Span } from '../types.ts';
import { changesOver, loadFile } from './changes.ts';
import { MAX_STORE_BYTES, RETENTION_DAYS } from './limits.ts';
import { Objects, type Work } from './objects.ts';
import { formatPatch } from './patch.ts';
import { needsPruning, prune, type Retention } from './prune.ts';
import { ifAvailable, statOf } from './read.ts';
import { type RuleBook, RuleReader } from './rules.ts';
import { Scan } from './scan.ts';
import { compareTrees, entryFinder, loadSnapshot } from './tree.ts';
import { rollBackUnfinished } from './write.ts';

/** Pictures of folders, and what changed between them. One process at a time may use a directory. */
export class SnapshotStore {
  readonly #directory: string;
  readonly #retention: Retention;
  readonly #closing = new AbortController();
  readonly #active = new Set<Promise<unknown>>();
  #pruning: Promise<unknown> = Promise.resolve();
  #writing: Promise<unknown> = Promise.resolve();
  #opened: { objects: Objects; reader: RuleReader } | undefined;

  constructor(directory: string, retention: Retention = { days: RETENTION_DAYS, bytes: MAX_STORE_BYTES }) {
    this.#directory = directory;
    this.#retention = retention;
  }

  /** With `rulesFrom`, the ignore rules are those of that snapshot, so that editing them hides nothing. */
  take(folder: string, options: { rulesFrom?: SnapshotId; signal?: AbortSignal } = {}): Promise<SnapshotId> {
    return this.#run(this.#take(folder, options.rulesFrom), options.signal);
  }

  /** The net changes over consecutive spans, sorted by path. What changed between one span and the next is left out. */
  async changes(spans: Span[]): Promise<FileChange[]> {
    return this.#run(changesOver(this.objects, spans));
  }

  view(snapshot: SnapshotId): FolderView {
    let find: ReturnType<typeof entryFinder> | undefined;
    const tree = () => loadSnapshot(this.objects, snapshot).tree;
    return {
      paths: async () => {
        const paths: string[] = [];
        await this.#run(compareTrees(this.objects, [undefined, tree()], ({ path }) => paths.push(path)));
        return paths.sort();
      },
      readText: async (path) => {
        const entry = (find ??= entryFinder(this.objects, tree()))(path);
        return decode(entry && loadFile(this.objects, entry).text);
      },
    };
  }

  async readText(state: FileState): Promise<string | undefined> {
    return state.lines === null ? undefined : decode(this.objects.get(state.hash));
  }

  async patch(change: FileChange): Promise<string> {
    return formatPatch(this.objects, change);
  }

  /** Keeps snapshots whatever their age, in place of those that this owner pinned before. */
  pin(owner: string, snapshots: SnapshotId[]): void {
    const objects = this.objects;
    objects.sql('DELETE FROM pins WHERE owner = ?').run(owner);
    for (const id of snapshots) objects.sql('INSERT OR IGNORE INTO pins VALUES (?, ?)').run(owner, id);
  }

  /** Runs work on the stored objects, safe from pruning. Closing waits for it, since it may be writing the user's files. */
  use<T>(work: (objects: Objects) => Work<T>, signal?: AbortSignal): Promise<T> {
    const objects = this.objects;
    return this.#track(() => objects.run(work(objects), signal));
  }

  /** Gives work that looks at a user's folder and then writes to it a turn of its own. */
  writing<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#writing.then(work);
    this.#writing = Promise.allSettled([turn]);
    return turn;
  }

  /** Takes back the writes that a crash cut short. Call it once, before any other. */
  async recover(): Promise<void> {
    if (existsSync(this.#directory)) await this.writing(() => this.use(rollBackUnfinished));
  }

  /** Drops what is remembered of a folder that is gone. Its snapshots stay. */
  forget(folder: string): void {
    const prefix = JSON.stringify(folder + sep).slice(0, -1);
    this.objects.sql('DELETE FROM scans WHERE path >= ? AND path < ?').run(prefix, `${prefix}\u{10FFFF}`);
  }

  /** Drops the snapshots that are past their retention or do not fit, except for `keep`. Cheap when none is due. */
  async prune({ keep }: { keep: SnapshotId[] }): Promise<void> {
    const { objects, reader } = this.#open();
    if (!needsPruning(objects, keep, this.#retention)) return;
    const pruned = Promise.allSettled([this.#pruning, ...this.#active]).then(() => {
      reader.forget();
      return objects.run(prune(objects, keep, this.#retention), this.#closing.signal);
    });
    this.#pruning = Promise.allSettled([pruned]);
    await pruned;
  }

  async close(): Promise<void> {
    this.#closing.abort(new ForemanError('unavailable', 'The daemon is stopping. Try again.'));
    await Promise.allSettled([this.#pruning, ...this.#active]);
    this.#opened?.objects.close();
    this.#opened = undefined;
  }

  *#take(folder: string, rulesFrom: SnapshotId | undefined): Work<SnapshotId> {
    const { objects, reader } = this.#open();
    const root = ifAvailable(() => realpathSync.native(folder)) ?? folder;
    // A folder that goes missing during a run is a change like any other.
    if (!rulesFrom && !statOf(root)?.isDirectory()) {
      throw new ForemanError('not_found', `${folder} is not a folder. Check the path.`);
    }
    const book = rulesFrom ? objects.json<RuleBook>(loadSnapshot(objects, rulesFrom).rules) : undefined;
    const id = objects.putJson(yield* new Scan(objects, reader, book).run(root));
    objects.sql('INSERT OR REPLACE INTO snapshots VALUES (?, ?)').run(id, Date.now());
    return id;
  }

  #run<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    const stop = signal ? AbortSignal.any([signal, this.#closing.signal]) : this.#closing.signal;
    return this.#track(() => this.objects.run(work, stop));
  }

  async #track<T>(start: () => Promise<T>): Promise<T> {
    const running = this.#pruning.then(start);
    this.#active.add(running);
    try {
      return await running;
    } finally {
      this.#active.delete(running);
    }
  }

  #open(): { objects: Objects; reader: RuleReader } {
    this.#closing.signal.throwIfAborted();
    if (!this.#opened) {
      const objects = new Objects(this.#directory);
      this.#opened = { objects, reader: new RuleReader(objects) };
    }
    return this.#opened;
  }

  get objects(): Objects {
    return this.#open().objects;
  }
}

const decode = (data: Buffer | undefined): string | undefined => data && new TextDecoder().decode(data);
