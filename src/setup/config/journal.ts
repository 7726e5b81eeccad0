// What each step found before it first edited a file. One file a record, so that two setups never lose each other's.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import { z } from 'zod';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../../shared/home.ts';

const editRecord = z.object({
  step: z.string(),
  file: z.string(),
  /** The copy of the file as it was. Absent if we made the file. */
  backup: z.string().optional(),
  /** The topmost folder that we made for it. */
  madeFolder: z.string().optional(),
  /** The digest of what taking our part out leaves, as long as nobody else has changed the file. */
  remainder: z.string(),
});
export type EditRecord = z.infer<typeof editRecord>;

export const digest = (content: string | Uint8Array): string =>
  createHash('sha256').update(content).digest('hex').slice(0, 16);

const journalFolder = (home: string): string => join(home, 'setup', 'edits');
const recordFile = (home: string, step: string, file: string): string =>
  join(journalFolder(home), `${digest(`${step}\n${file}`)}.json`);

export function editRecords(home: string): EditRecord[] {
  const folder = journalFolder(home);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.json')) : [];
  return names.map((name) => editRecord.parse(JSON.parse(readFileSync(join(folder, name), 'utf8'))));
}

export function remember(home: string, record: EditRecord): void {
  mkdirSync(journalFolder(home), PRIVATE_FOLDER);
  writeAtomically(recordFile(home, record.step, record.file), JSON.stringify(record), PRIVATE_FILE);
}

export const forget = (home: string, step: string, file: string): void =>
  rmSync(recordFile(home, step, file), { force: true });

/** Backups lie in our owner-only home, because configs hold other servers' keys and may be inside a repository. */
export function backUp(home: string, file: string, text: string): string {
  const folder = join(home, 'backups');
  const backup = join(folder, `${digest(file + text)}-${basename(file)}`);
  mkdirSync(folder, PRIVATE_FOLDER);
  writeFileSync(backup, text, PRIVATE_FILE);
  return backup;
}
