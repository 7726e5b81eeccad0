import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listNames, osPath } from '../../evidence/snapshots/names.ts';
import type { Work } from '../../evidence/snapshots/objects.ts';
import { statOf } from '../../evidence/snapshots/read.ts';
import { indexFiles, readSmallText, type Repository } from '../../evidence/snapshots/repository.ts';
import { canBorrowFrom, cloneFile } from './borrow.ts';

/** What git needs to read the files and objects. Remotes, hooks and anything that names a path or a program stay behind. */
const SETTINGS = {
  core: [
    'repositoryformatversion',
    'filemode',
    'symlinks',
    'ignorecase',
    'precomposeunicode',
    'autocrlf',
    'eol',
  ],
  extensions: ['objectformat', 'refstorage'],
};

/** Gives a copy a git directory of its own, which borrows the original's objects for reading and nothing else. */
export function* createGitDirectory(repository: Repository, gitDir: string): Work<void> {
  for (const folder of ['objects/info', 'refs']) mkdirSync(osPath(join(gitDir, folder)), { recursive: true });
  const write = (name: string, text: string) => writeFileSync(osPath(join(gitDir, name)), text);
  const objects = join(repository.commonDir, 'objects');
  if (canBorrowFrom(objects)) write('objects/info/alternates', `${objects}\n`);
  else yield* copyFiles(objects, join(gitDir, 'objects'));
  write('config', keptSettings(readSmallText(join(repository.commonDir, 'config'))));
  for (const name of ['refs', 'packed-refs', 'reftable', 'shallow', 'info/exclude']) {
    yield* copyFiles(join(repository.commonDir, name), join(gitDir, name));
  }
  for (const name of ['HEAD', ...indexFiles(repository)]) {
    yield* copyFiles(join(repository.gitDir, name), join(gitDir, name));
  }
}

function keptSettings(config: string): string {
  const lineOf = (key: string) =>
    new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*\\w+`, 'im').exec(config)?.[0] ?? [];
  const lines = Object.entries(SETTINGS).flatMap(([section, keys]) => [
    `[${section}]`,
    ...keys.flatMap(lineOf),
  ]);
  return `${lines.join('\n')}\n`;
}

function* copyFiles(source: string, target: string): Work<void> {
  if (statOf(source)?.isDirectory()) {
    for (const name of listNames(source)) yield* copyFiles(join(source, name), join(target, name));
    return;
  }
  if (!statOf(source)) return;
  mkdirSync(osPath(dirname(target)), { recursive: true });
  cloneFile(source, target);
  yield;
}
