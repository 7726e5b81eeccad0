import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeFiles } from '../support/scratch.ts';
import { project } from './support.ts';

const many = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`d${n % 20}/f${n}`, `${n}`]));

test('the same files give the same id, in any folder and however many snapshots run at once', async () => {
  const p = project(many(1500));
  const twin = writeFiles(join(p.scratch, 'twin'), many(1500));
  const ids = await Promise.all([p.folder, twin, p.folder, twin].map((folder) => p.store.take(folder)));
  expect(new Set(ids).size).toBe(1);
  expect(await p.store.view(ids[0]).readText('d3/f23')).toBe('23');
  expect(await p.store.view(ids[0]).readText('d3/none/f23')).toBeUndefined();
});

test('a snapshot can be aborted', async () => {
  const p = project({ a: '1' });
  await expect(p.store.take(p.folder, { signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
});

test('a process killed in the middle of a snapshot leaves a sound store', async () => {
  const p = project(many(3000));
  const script = `
    const { SnapshotStore } = await import(process.argv[1]);
    void new SnapshotStore(process.argv[2]).take(process.argv[3]);
    setImmediate(() => setImmediate(() => process.kill(process.pid, 'SIGKILL')));`;
  const module = new URL('../../src/evidence/snapshots/store.ts', import.meta.url).href;
  const child = spawn(process.execPath, [
    '--input-type=module',
    '-e',
    script,
    module,
    join(p.scratch, 'store'),
    p.folder,
  ]);
  await once(child, 'exit');
  expect(fs.existsSync(join(p.scratch, 'store', 'snapshots.db-wal'))).toBe(true);
  const view = p.store.view(await p.store.take(p.folder));
  for (const [path, text] of Object.entries(many(3000)).sort()) expect(await view.readText(path)).toBe(text);
});

test('expired snapshots go, those in use stay, and the next snapshot is whole', async () => {
  const p = project({ same: 'same', a: 'kept' });
  const kept = await p.store.take(p.folder);
  p.write({ a: 'expired' });
  const expired = await p.store.take(p.folder);
  const [change] = await p.store.changes([{ before: kept, after: expired }]);
  vi.setSystemTime(Date.now() + 16 * 86_400_000);
  onTestFinished(() => vi.useRealTimers());
  await p.store.prune({ keep: [kept] });
  await expect(p.store.view(expired).paths()).rejects.toMatchObject({ code: 'not_found' });
  await expect(p.store.patch(change)).rejects.toThrow(/kept for 14 days/);
  expect(await p.store.view(kept).readText('a')).toBe('kept');
  expect(await p.store.view(await p.store.take(p.folder)).readText('a')).toBe('expired');
});

test('a full store drops its oldest snapshots, even while another is being taken', async () => {
  const p = project({}, { days: 14, bytes: 1_000_000 });
  onTestFinished(() => vi.useRealTimers());
  const ids = [];
  for (let n = 0; n < 8; n++) {
    vi.setSystemTime(Date.now() + 1000);
    p.write({ data: randomBytes(150_000).toString('hex') });
    ids.push(await p.store.take(p.folder));
  }
  const [, latest] = await Promise.all([p.store.prune({ keep: [] }), p.store.take(p.folder)]);
  await expect(p.store.view(ids[0]).paths()).rejects.toMatchObject({ code: 'not_found' });
  expect(await p.store.view(latest).readText('data')).toHaveLength(300_000);
  await p.store.close();
  expect(fs.statSync(join(p.scratch, 'store', 'snapshots.db')).size).toBeLessThan(1_000_000);
});
