/** Names the content of a folder at one moment: two snapshots of the same files under the same rules have the same id. */
export type SnapshotId = string;

export interface FileState {
  type: 'file' | 'symlink';
  /** Hash of the bytes, or of a link's target. */
  hash: string;
  size: number;
  mode: number;
  /** Null for a binary file, a link, or a file too large to keep. */
  lines: number | null;
  /** False when the file is too large to keep, so that it cannot be shown or restored. */
  kept: boolean;
}

export interface FileChange {
  kind: 'created' | 'modified' | 'deleted' | 'renamed';
  /** Relative to the run's folder, with forward slashes. */
  path: string;
  /** The earlier path of a renamed file. */
  from?: string;
  before?: FileState;
  after?: FileState;
  /** Lines added and removed; null where `lines` is. */
  added: number | null;
  removed: number | null;
}

/** A stretch of time between two snapshots. */
export interface Span {
  before: SnapshotId;
  after: SnapshotId;
}

/** The files of one snapshot. */
export interface FolderView {
  paths(): Promise<string[]>;
  /** Undefined if the file is absent, binary or not kept. */
  readText(path: string): Promise<string | undefined>;
}

export type FlagKind =
  | 'test_removed'
  | 'test_disabled'
  | 'test_altered'
  | 'test_config_changed'
  | 'test_no_longer_runs'
  | 'test_count_fell'
  | 'test_failure_ignored'
  | 'out_of_scope';

/** A reason to distrust green checks. */
export interface Flag {
  kind: FlagKind;
  /** The file, or the check's command when the flag comes from its output. */
  path: string;
  /** The few lines that show it. */
  excerpt: string;
  /** The reviewer's reason, once it has found that the task called for this change. */
  closed?: string;
}
