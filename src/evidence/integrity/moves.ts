import { posix } from 'node:path';
import type { Edit } from './edit.ts';
import type { Binding } from './imports.ts';
import { testRole } from './test-paths.ts';

/** The word by which an import names a file: its own name, or its folder's. */
const moduleName = (path: string) =>
  posix.basename(
    path
      .replace(/\/(?:(?:index|__init__|mod)\.\w+|index|[^/]+\.go)$/, '')
      .replace(/\.(?:[cm]?[jt]sx?|py|rs)$/, ''),
  );

const resolved = ({ module }: Binding, importer: string) =>
  (module.startsWith('.')
    ? posix.join(posix.dirname(importer), module)
    : module.replace(/^node:/, '')
  ).replace(/(?:\/index)?(?:\.[cm]?[jt]sx?)?$/, '');

/** Knows which code moved in this change, to tell an import that follows it from one that swaps it for a fake. */
export class Moves {
  #left: Map<string, Edit[]>;
  #arrived: Map<string, Edit[]>;

  constructor(edits: Edit[]) {
    this.#left = Map.groupBy(
      edits.filter(({ change }) => change.before),
      ({ oldPath }) => moduleName(oldPath),
    );
    this.#arrived = Map.groupBy(
      edits.filter(({ change }) => change.after),
      ({ change }) => moduleName(change.path),
    );
  }

  sameImport(old: Binding, oldImporter: string, current: Binding, importer: string): boolean {
    const [from, to] = [resolved(old, oldImporter), resolved(current, importer)];
    if (old.original !== current.original) return false;
    if (from === to) return true;
    // `from package import module` names the file in the binding.
    const lookUp = (edits: Map<string, Edit[]>, module: string) =>
      edits.get(moduleName(module)) ?? edits.get(old.original) ?? [];
    const mentions = (text: string) => text.split(/[^\w$]+/).includes(old.original);
    const source = lookUp(this.#left, from).find(
      ({ change, after }) => change.kind !== 'modified' || (old.original !== '' && !mentions(after)),
    );
    if (!source) return false;
    return lookUp(this.#arrived, to).some(({ change }) => testRole(change.path) === testRole(source.oldPath));
  }
}
