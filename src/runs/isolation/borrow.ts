import { constants, copyFileSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { osPath } from '../../evidence/snapshots/names.ts';
import { ifAvailable, statOf } from '../../evidence/snapshots/read.ts';
import { isInside } from '../../shared/paths.ts';

/** Whether a copy may refer to files there. A sandbox either hides the temp folder or leaves it writable. */
export const canBorrowFrom = (folder: string): boolean =>
  ['/tmp', tmpdir()].every((temp) => !isInside(ifAvailable(() => realpathSync.native(temp)) ?? temp, folder));

/** Copies a regular file of any size, for free where the file system can share its blocks. */
export function cloneFile(source: string, target: string): void {
  if (!statOf(source)?.isFile()) return;
  ifAvailable(() => copyFileSync(osPath(source), osPath(target), constants.COPYFILE_FICLONE));
}
