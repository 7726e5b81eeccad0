import type { FileChange } from '../types.ts';

/** A changed file with its two texts. A side is empty if the file is absent, binary or too large. */
export interface Edit {
  change: FileChange;
  /** The same as `change.path` unless it was renamed. */
  oldPath: string;
  before: string;
  after: string;
}
