import { clip } from './text.ts';

const LISTED = 20;

/** Files with what is wrong with each, for one sentence of a message. */
export function listFiles(files: { path: string; why: string }[]): string {
  const listed = files.slice(0, LISTED).map(({ path, why }) => `${JSON.stringify(clip(path, 200))} (${why})`);
  return listed.join(', ') + (files.length > LISTED ? ` and ${files.length - LISTED} more` : '');
}
