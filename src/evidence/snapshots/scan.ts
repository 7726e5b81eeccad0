import { constants, readlinkSync, type Stats } from 'node:fs';
import { sep } from 'node:path';
import { hasRoom, MAX_HASHED_BYTES, MAX_KEPT_BYTES } from './limits.ts';
import { listNames, osPath } from './names.ts';
import { hashOf, type Objects, type Work } from './objects.ts';
import { hashLargeFile, identityOf, ifAvailable, isSettled, readRegularFile, statOf } from './read.ts';
import { type Layer, type RuleBook, type RuleReader, Rules } from './rules.ts';
import { type Entry, loadFiles, NO_FILES, type Snapshot, type Tree } from './tree.ts';

/** What the last scan saw in one folder. While its names, stats and rules are the same, so are its files. */
type Scanned = {
  rules: string;
  names: string;
  stats: Uint8Array;
  files: string;
  /** The subfolders that count, joined like `names`. */
  folders: string;
  tree: string;
};

/** Numbers kept for each name: mode, inode, size, mtime and ctime. No program can set a ctime back. */
const FIELDS = 5;
const FIELD_BYTES = FIELDS * Float64Array.BYTES_PER_ELEMENT;
/** Takes the place of a mode, and equals none, where the file must be read again next time. */
const UNSETTLED = -1;

const splitNames = (joined: string): string[] =>
  joined === '' ? [] : (JSON.parse(`[${joined}]`) as string[]);
const joinNames = (names: string[]): string => JSON.stringify(names).slice(1, -1);

/** One pass over a folder. */
export class Scan {
  readonly #objects: Objects;
  readonly #reader: RuleReader;
  readonly #frozen: boolean;
  readonly #layers: Map<string, Layer>;
  #storedBytes = 0;

  /** With `book`, ignore files on disk are not consulted. */
  constructor(objects: Objects, reader: RuleReader, book?: RuleBook) {
    this.#objects = objects;
    this.#reader = reader;
    this.#frozen = book !== undefined;
    this.#layers = new Map(book);
  }

  *run(root: string): Work<Snapshot> {
    const layer = this.#layers.get('') ?? (yield* this.#reader.top(root));
    this.#layers.set('', layer);
    const tree = yield* this.#folder(root + sep, '', new Rules(this.#objects, '', layer));
    return {
      tree: tree ?? this.#objects.putJson({ files: NO_FILES, folders: [] } satisfies Tree),
      rules: this.#objects.putJson([...this.#layers] satisfies RuleBook),
    };
  }

  /** Returns undefined for a folder with no files at any depth. */
  *#folder(path: string, folder: string, outer: Rules): Work<string | undefined> {
    if (outer.isToolFolder(folder, path)) return undefined;
    const names = ifAvailable(() => listNames(path)) ?? [];
    const rules = folder === '' ? outer : yield* this.#rulesIn(path, folder, names, outer);

    const key = JSON.stringify(path);
    const last = this.#objects
      .sql('SELECT rules, names, stats, files, folders, tree FROM scans WHERE path = ?')
      .get(key) as Scanned | undefined;
    const lookedAt = Date.now();
    const { stats, entries } = yield* statAll(path, names);
    const seen = { rules: rules.key, names: joinNames(names), stats: Buffer.from(stats.buffer) };
    const unchanged =
      last?.rules === seen.rules && last.names === seen.names && seen.stats.equals(last.stats);
    const { files, folders } = unchanged
      ? last
      : yield* this.#list(path, folder, { names, stats, entries, lookedAt }, rules, last);

    const tree: Tree = { files, folders: [] };
    for (const name of splitNames(folders)) {
      const subtree = yield* this.#folder(path + name + sep, `${folder}${name}/`, rules);
      if (subtree) tree.folders.push([name, subtree]);
    }
    const text = JSON.stringify(tree);
    const hash = hashOf(text);
    if (!unchanged || hash !== last.tree) {
      this.#objects.insert(hash, Buffer.from(text));
      this.#objects
        .sql('INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?, ?)')
        .run(key, seen.rules, seen.names, seen.stats, files, folders, hash);
    }
    yield;
    return files === NO_FILES && tree.folders.length === 0 ? undefined : hash;
  }

  *#rulesIn(path: string, folder: string, names: string[], outer: Rules): Work<Rules> {
    const layer = this.#frozen
      ? this.#layers.get(folder)
      : yield* this.#reader.below(path, folder, names, outer);
    if (!layer) return outer;
    this.#layers.set(folder, layer);
    return new Rules(this.#objects, folder, layer, outer);
  }

  /** Applies the rules to a folder that has changed, and reads those of its files that have. */
  *#list(
    path: string,
    folder: string,
    { names, stats, entries, lookedAt }: Listing & { names: string[]; lookedAt: number },
    rules: Rules,
    last: Scanned | undefined,
  ): Work<Pick<Scanned, 'files' | 'folders'>> {
    const ignores = rules.matcher();
    const lastIndex = new Map(splitNames(last?.names ?? '').map((name, index) => [name, index]));
    const lastFiles = new Map(
      loadFiles(this.#objects, last?.files ?? NO_FILES).map((file) => [file[0], file]),
    );
    const statBytes = Buffer.from(stats.buffer);
    const statsAt = (bytes: Uint8Array, index: number) =>
      bytes.subarray(index * FIELD_BYTES, (index + 1) * FIELD_BYTES);
    const files: Entry[] = [];
    const folders: string[] = [];
    for (const [index, name] of names.entries()) {
      yield;
      const mode = stats[index * FIELDS];
      if (!mode || name === '.git') continue;
      const relativePath = folder + name + (mode === constants.S_IFDIR ? '/' : '');
      const known = lastFiles.get(name);
      const counted = known && mode !== constants.S_IFDIR && last?.rules === rules.key;
      if (!counted && ignores(relativePath) && !rules.tracks(relativePath)) continue;
      if (mode === constants.S_IFDIR) {
        folders.push(name);
        continue;
      }
      const lastStats = last && known && statsAt(last.stats, lastIndex.get(name) ?? 0);
      if (known && lastStats && Buffer.compare(lastStats, statsAt(statBytes, index)) === 0) {
        files.push(known);
        continue;
      }
      const current = entries[index];
      const entry = current && (yield* this.#read(path, name, current));
      if (entry) files.push(entry);
      if (!entry || !isSettled(current, lookedAt)) stats[index * FIELDS] = UNSETTLED;
    }
    return { files: this.#objects.putJson(files), folders: joinNames(folders) };
  }

  *#read(folderPath: string, name: string, stats: Stats): Work<Entry | undefined> {
    const path = folderPath + name;
    if (stats.isSymbolicLink()) {
      const target = ifAvailable(() => readlinkSync(osPath(path), 'buffer'));
      return target && [name, constants.S_IFLNK | 0o777, this.#objects.put(target), target.length];
    }
    if (!stats.isFile()) return undefined;
    const data = readRegularFile(path, MAX_KEPT_BYTES);
    if (data) {
      const hash = hashOf(data);
      if (hasRoom(data.length, this.#storedBytes) && this.#objects.insert(hash, data)) {
        this.#storedBytes += data.length;
      }
      return [name, stats.mode, hash, data.length];
    }
    const large = stats.size > MAX_KEPT_BYTES && stats.size <= MAX_HASHED_BYTES;
    const hash = large ? yield* hashLargeFile(path, stats.size) : undefined;
    return statOf(path) && [name, stats.mode, hash ?? hashOf(identityOf(stats)), stats.size];
  }
}

interface Listing {
  entries: (Stats | undefined)[];
  /** Their numbers. Anything but a file, a link or a folder is left as zeros. */
  stats: Float64Array;
}

function* statAll(path: string, names: string[]): Work<Listing> {
  const entries: Listing['entries'] = [];
  const all = new Float64Array(names.length * FIELDS);
  let at = 0;
  for (const name of names) {
    const stats = statOf(path + name);
    entries.push(stats);
    const type = stats && stats.mode & constants.S_IFMT;
    if (type === constants.S_IFDIR) all[at] = type;
    else if (stats && (type === constants.S_IFREG || type === constants.S_IFLNK)) {
      all[at] = stats.mode;
      all[at + 1] = stats.ino;
      all[at + 2] = stats.size;
      all[at + 3] = stats.mtimeMs;
      all[at + 4] = stats.ctimeMs;
    }
    at += FIELDS;
    if (at % (FIELDS * 256) === 0) yield;
  }
  return { entries, stats: all };
}
