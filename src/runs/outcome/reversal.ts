/** What stands reverted of a run's changes, or of an apply. */
export interface Reversal {
  extent: 'all' | 'some';
  paths: string[];
}

/** The reversal once `touched` have been reverted or, with `undo`, brought back. `all` is what a whole revert covers. */
export function reversalAfter(
  earlier: Reversal | undefined,
  touched: string[],
  all: string[],
  undo: boolean,
): Reversal | undefined {
  const [before, now] = [new Set(earlier?.paths), new Set(touched)];
  const paths = undo ? before.difference(now) : before.union(now);
  if (paths.size === 0) return undefined;
  return { extent: all.every((path) => paths.has(path)) ? 'all' : 'some', paths: [...paths] };
}
