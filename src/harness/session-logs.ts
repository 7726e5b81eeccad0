// Harness deletes no session, and a session holds its task's text. These are the windowless host's, which are ours.
import { glob, readdir, rm, rmdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Hosts } from './hosts.ts';
import { windowlessFolder } from './windowless.ts';

async function lastWritten(folder: string): Promise<number> {
  const paths = [folder, ...(await readdir(folder)).map((name) => join(folder, name))];
  return Math.max(...(await Promise.all(paths.map(async (path) => (await stat(path)).mtimeMs))));
}

/** Deletes the sessions that nothing has written to since a time, unless Harness has them open. */
export async function expireSessions(home: string, hosts: Hosts, time: number): Promise<void> {
  const root = windowlessFolder(home);
  const old: string[] = [];
  for await (const path of glob('sessions/*/*', { cwd: root })) {
    // One that cannot be read is changing as we look, and so is not old.
    if ((await lastWritten(join(root, path)).catch(() => time)) < time) old.push(join(root, path));
  }
  if (old.length === 0) return;
  const sessions = (await hosts.connected('headless')[0]?.call('listSessions', {})) ?? [];
  const open = new Set(sessions.filter(({ loaded }) => loaded).map(({ session_id }) => session_id));
  for (const folder of old) {
    const sessionId = basename(folder);
    if (open.has(sessionId)) continue;
    // Its title and outline.
    await rm(join(root, 'storages', 'session_projcache', 'sessions', `${sessionId}.json`), { force: true });
    await rm(folder, { recursive: true, force: true });
    // Harness looks through every project's folder each time it makes a session.
    if ((await readdir(dirname(folder))).length === 0) await rmdir(dirname(folder));
  }
}
