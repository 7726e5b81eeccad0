// Which versions there are. The daemon's clients load this at start, so it imports little.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { VERSION } from '../shared/version.ts';

/** A built package. */
export interface App {
  folder: string;
  version: string;
}

export const appsFolder = (home: string): string => join(home, 'app');
export const appFolder = (home: string, name: string): string => join(appsFolder(home), name);

/** A link to the installed version. Node resolves it at start, so a running process keeps its own version's files. */
export const currentApp = (home: string): string => appFolder(home, 'current');

/** The package that this code runs from: every bundle lies directly in its `dist`. */
export const runningApp = (): App => ({ folder: dirname(import.meta.dirname), version: VERSION });

export function appAt(folder: string): App | undefined {
  const file = join(folder, 'package.json');
  if (!existsSync(file)) return undefined;
  const { version }: { version: string } = JSON.parse(readFileSync(file, 'utf8'));
  return { folder: realpathSync(folder), version };
}

export const installedApp = (home: string): App | undefined => appAt(currentApp(home));

export function runsFromStableCopy(home: string): boolean {
  const installed = installedApp(home);
  return installed !== undefined && dirname(runningApp().folder) === dirname(installed.folder);
}

/** Daemons start from this, so that an older client never brings an older daemon back. */
export function newestApp(home: string): App {
  const [own, installed] = [runningApp(), installedApp(home)];
  return installed &&
    (isNewer(installed.version, own.version) ||
      (installed.version === own.version && runsFromStableCopy(home)))
    ? installed
    : own;
}

/** Semantic versions: a release is newer than its own prereleases. */
export function isNewer(version: string, other: string): boolean {
  const parts = (text: string) => /^([^-+]*)(?:-([^+]*))?/.exec(text)?.slice(1) ?? [];
  const compare = (left = '', right = '') => left.localeCompare(right, 'en', { numeric: true });
  const [[release, prerelease], [otherRelease, otherPrerelease]] = [parts(version), parts(other)];
  if (release !== otherRelease) return compare(release, otherRelease) > 0;
  return (
    otherPrerelease !== undefined && (prerelease === undefined || compare(prerelease, otherPrerelease) > 0)
  );
}
