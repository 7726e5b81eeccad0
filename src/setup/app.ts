// Our stable copy: `app/<version>-<digest>` folders that never change, and the link `app/current`.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import manifest from '../../package.json' with { type: 'json' };
import { codeOf, ForemanError } from '../shared/errors.ts';
import { PRIVATE_FOLDER } from '../shared/home.ts';
import { clip, oneLine } from '../shared/text.ts';
import { digest } from './config/journal.ts';
import type { Runtime } from './launch.ts';
import { appFolder, appsFolder, currentApp, type App } from './installed.ts';

/** A server that has run since before an update still loads parts of its own version. */
const VERSIONS_KEPT = 3;
const SELF_CHECK_MS = 60_000;
const BUILD_NAME = /^\d+\.\d+\.\d+.*-[\da-f]{8}$/;
const OTHER_NAME = /^(current(\..+\.tmp)?|\.copy-\w+)$/;

/** Names a build. Chunks are named after their content, so the entries stand for all of it. */
export function buildName({ folder, version }: App): string {
  const entries = ['cli.js', 'plugin.js', 'client.js'].map((name) => join(folder, 'dist', name));
  const contents = entries.filter((file) => fs.existsSync(file)).map((file) => fs.readFileSync(file));
  return `${version}-${digest(Buffer.concat(contents)).slice(0, 8)}`;
}

export function removeLink(link: string): void {
  if (fs.lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) fs.unlinkSync(link);
}

/** Points a link at a folder. A junction needs no privilege on Windows, but cannot be renamed over another. */
export function relink(link: string, folder: string): void {
  const ready = `${link}.${randomUUID()}.tmp`;
  fs.mkdirSync(dirname(link), { recursive: true });
  fs.symlinkSync(folder, ready, 'junction');
  if (process.platform === 'win32') removeLink(link);
  fs.renameSync(ready, link);
}

async function selfCheck(app: App, runtime: Runtime): Promise<void> {
  const result = await execa(runtime.command, [join(app.folder, 'dist', 'cli.js'), 'daemon', 'self-check'], {
    env: runtime.env,
    stdin: 'ignore',
    timeout: SELF_CHECK_MS,
    reject: false,
  });
  if (!result.failed && result.stdout === app.version) return;
  const said = /^.*Error\b.*$/m.exec(result.stderr)?.[0] ?? result.stderr;
  const cause = clip(oneLine(said || result.shortMessage || `it calls itself "${result.stdout}"`), 300);
  throw new ForemanError(
    'unavailable',
    `dsh-foreman ${app.version} failed its self-check (${cause}) and was not installed.`,
  );
}

function dropOldVersions(home: string, current: string): void {
  const others = fs
    .readdirSync(appsFolder(home), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && BUILD_NAME.test(entry.name) && entry.name !== basename(current))
    .map((entry) => appFolder(home, entry.name))
    .toSorted((left, right) => fs.statSync(right).mtimeMs - fs.statSync(left).mtimeMs);
  for (const folder of others.slice(VERSIONS_KEPT - 1)) fs.rmSync(folder, { recursive: true, force: true });
}

/** Copies a package into our home, and makes it current only once the copy has passed its self-check. */
export async function installApp(home: string, source: App, runtime: Runtime): Promise<void> {
  const folder = appFolder(home, buildName(source));
  fs.mkdirSync(appsFolder(home), PRIVATE_FOLDER);
  const staging = fs.mkdtempSync(appFolder(home, '.copy-'));
  try {
    for (const part of ['package.json', ...manifest.files].filter((name) =>
      fs.existsSync(join(source.folder, name)),
    ))
      await fs.promises.cp(join(source.folder, part), join(staging, part), {
        recursive: true,
        dereference: true,
      });
    await selfCheck({ ...source, folder: staging }, runtime);
    fs.renameSync(staging, folder);
  } catch (error) {
    // The same build is already there: it was current earlier, or another setup has just copied it.
    const isTaken = ['ENOTEMPTY', 'EEXIST', 'EPERM'].includes(codeOf(error) ?? '') && fs.existsSync(folder);
    if (!isTaken) throw error;
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
  relink(currentApp(home), folder);
  dropOldVersions(home, folder);
}

/** What we made in `app`. If DSH_FOREMAN_HOME is a folder of the user's, theirs may have that name too. */
export function appParts(home: string): string[] {
  const names = fs.existsSync(appsFolder(home)) ? fs.readdirSync(appsFolder(home)) : [];
  return names.filter((name) => BUILD_NAME.test(name) || OTHER_NAME.test(name));
}

export function removeApps(home: string): void {
  removeLink(currentApp(home));
  for (const name of appParts(home)) fs.rmSync(appFolder(home, name), { recursive: true, force: true });
  if (fs.readdirSync(appsFolder(home)).length === 0) fs.rmdirSync(appsFolder(home));
}
