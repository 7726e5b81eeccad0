import { isAbsolute } from 'node:path';
import type { CheckExit } from '../harness/host.ts';
import type { CheckOutcome } from '../runs/run.ts';
import { isInside } from '../shared/paths.ts';
import { clip } from '../shared/text.ts';
import type { CheckLog } from './check-log.ts';

const NOT_EXECUTABLE = 126;
const NOT_FOUND = 127;
const RUNNER_FAILURE = /^(bwrap|landlock-run|sandbox-exec|windows-acl-run): /m;
const ABSOLUTE_PATH = /(?<![\w.:/\\])(?:[A-Za-z]:\\|\/)[^\s'"`’:,)]+/g;
const INTERPRETER = /^\/(usr\/)?bin\/\w*sh$/;

/** A denial counts only if it names a path outside the folder: tests of permissions print the same words. */
function deniedPath({ denials }: CheckLog, { denialPhrases }: CheckExit, folder: string): string | undefined {
  return denials
    .filter((line) =>
      [...denialPhrases, 'eacces', 'erofs', 'eperm'].some((phrase) => line.toLowerCase().includes(phrase)),
    )
    .flatMap((line) =>
      denialPhrases.length === 0 ? [] : (line.replaceAll(folder, '.').match(ABSOLUTE_PATH) ?? []),
    )
    .find((path) => isAbsolute(path) && !INTERPRETER.test(path) && !isInside(folder, path));
}

/** `ranBefore` is whether the same command ran before the work: then what it now lacks is the worker's doing. */
export function judgeCheck(
  exit: CheckExit,
  log: CheckLog,
  { folder, ranBefore, readOnly }: { folder: string; ranBefore: boolean; readOnly: boolean },
): { outcome: CheckOutcome; fix?: string } {
  if (exit.exitCode === 0) return { outcome: 'passed' };
  const couldNotRun = (fix: string) => ({ outcome: 'could_not_run', fix }) as const;
  if (RUNNER_FAILURE.test(log.excerpt))
    return couldNotRun('Harness\'s sandbox failed to start. Run "dsh-foreman doctor".');
  if (ranBefore) return { outcome: 'failed' };
  if (log.missing !== undefined || exit.exitCode === NOT_FOUND) {
    return couldNotRun(
      `${clip(log.missing ?? 'A program', 80)} was not found. Install it, or put it on the caller's PATH.`,
    );
  }
  if (readOnly && log.denials.length > 0)
    return couldNotRun(
      'In a read-only run a check can write nothing, not even temp files. Run it without read_only.',
    );
  const path = deniedPath(log, exit, folder);
  if (path !== undefined) {
    return couldNotRun(
      `The sandbox refused a write to ${clip(path, 120)}. Have the check write inside the project or the temp folder; if it writes in your home, set HOME to the temp folder in its command.`,
    );
  }
  if (exit.exitCode === NOT_EXECUTABLE)
    return couldNotRun('The program is not executable. Run it through its interpreter, or chmod +x it.');
  return { outcome: 'failed' };
}
