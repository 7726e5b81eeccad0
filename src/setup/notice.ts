// What an install or an update did, for the window to show. A file, because with no runtime there is no daemon.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../shared/home.ts';

export interface Notice {
  /** An ISO time. It changes only when there is news, so a notice is shown once. */
  at: string;
  outcome: 'registered' | 'updated' | 'no_runtime' | 'failed';
  /** The names of the clients that have just been registered. */
  clients: string[];
  problems: string[];
  /** Starts our stable copy, by full paths. */
  command?: string;
}

const noticeFile = (home: string): string => join(home, 'setup', 'notice.json');

export const readNotice = (home: string): Notice | undefined =>
  existsSync(noticeFile(home)) ? JSON.parse(readFileSync(noticeFile(home), 'utf8')) : undefined;

export function writeNotice(home: string, news: Omit<Notice, 'at'>): void {
  const notice: Notice = { at: new Date().toISOString(), ...news };
  mkdirSync(dirname(noticeFile(home)), PRIVATE_FOLDER);
  writeFileSync(noticeFile(home), JSON.stringify(notice), PRIVATE_FILE);
}
