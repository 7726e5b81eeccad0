import { isAbsolute, posix, relative, sep } from 'node:path';
import { ForemanError } from '../../shared/errors.ts';

/** The items at or under the paths that a caller named. A name that matches nothing is an error. */
export function selectPaths<Item extends { path: string; from?: unknown }>(
  items: Item[],
  paths: string[],
  folder: string,
): Item[] {
  const selected = new Set<Item>();
  for (const typed of paths) {
    const route = (isAbsolute(typed) ? relative(folder, typed) : typed).replaceAll(sep, '/');
    const wanted = posix.normalize(route).replace(/\/$/, '');
    const covers = (path: unknown) =>
      typeof path === 'string' && (wanted === '.' || path === wanted || path.startsWith(`${wanted}/`));
    const found = items.filter(({ path, from }) => covers(path) || covers(from));
    if (found.length === 0) {
      throw new ForemanError(
        'not_found',
        `The run changed nothing at "${typed}". Give a path from its list of changes, relative to ${folder}.`,
      );
    }
    for (const item of found) selected.add(item);
  }
  return items.filter((item) => selected.has(item));
}
