import type { SnapshotId } from '../../evidence/types.ts';
import type { Reversal } from '../outcome/reversal.ts';

/** Where a copy is. It never changes, so each run in the copy carries it. */
export interface CopyPlace {
  id: string;
  /** The user's folder. */
  project: string;
  /** Its counterpart in the copy, where the worker works. */
  folder: string;
  /** What was copied: the project, or the repository around it. */
  projectRoot: string;
  root: string;
}

interface Application {
  /** The runs whose work it brought over. */
  runs: string[];
  /** The copy's folder at that moment. */
  upTo: SnapshotId;
  at: number;
  reversal?: Reversal;
}

/** Files that the user took back one by one are not brought again. */
const stands = ({ reversal }: Application): boolean => reversal?.extent !== 'all';

/** A copy as it is stored. The record outlives the files, so that an apply can still be reverted. */
export interface Copy {
  place: CopyPlace;
  /** The snapshot that it was filled from. */
  source: SnapshotId;
  sessionId?: string;
  runs: string[];
  isSetUp?: boolean;
  /** Its folder before the first message. */
  base?: SnapshotId;
  /** Its folder when we last left it. Whatever differs from this is somebody's work. */
  seen?: SnapshotId;
  /** The paths that were worked on, as against those that only checks wrote. */
  worked: string[];
  applications: Application[];
  usedAt: number;
  removed?: boolean;
}

/** The state of the copy that the user's folder already has. */
export const appliedSoFar = ({ applications, base }: Copy): SnapshotId | undefined =>
  applications.findLast(stands)?.upTo ?? base;

/** Names an application's write in the snapshot store. */
export const writeOwner = ({ place }: Copy, index: number): string => `apply ${place.id} ${index}`;

export const isApplied = ({ applications }: Copy, runId: string): boolean =>
  applications.some((application) => stands(application) && application.runs.includes(runId));

/** The latest apply that brought a run's work; -1 if none did. */
export const latestApplyOf = ({ applications }: Copy, runId: string): number =>
  applications.findLastIndex(({ runs }) => runs.includes(runId));
