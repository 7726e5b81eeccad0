import { clip } from '../shared/text.ts';
import { ExcerptReader } from './log/excerpt.ts';
import { detached, forEachLine } from './log/lines.ts';
import { TestReportReader, type TestReport } from './log/test-report.ts';

export type { TestReport };

export interface CheckLog {
  /** The part that explains a failure, or else the end. */
  excerpt: string;
  tests: TestReport;
  /** Lines that may mean that the sandbox stopped the check. */
  denials: string[];
  /** A program that the shell could not find. */
  missing?: string;
}

const MAX_DENIALS = 20;
const DENIAL_CONTEXT = 200;
export const DENIAL =
  /permission denied|\bEACCES\b|read-only file system|operation not permitted|access is denied/i;

const MAY_BE_MISSING =
  /not found|not recognized|No such file|No module named|不是内部或外部命令|无法将|未找到命令/;
const MISSING_PROGRAM = [
  /^\S*sh: (?:line \d+: |\d+: )?command not found: (\S+)$/,
  /^\S+: (?:(?:line |行 |第 )?\d+(?: 行)?: )?(?:exec: )?([^\s:]+): (?:command not found|未找到命令)$/,
  /^\S+: \d+: (?:exec: )?([^\s:]+): not found$/,
  /^\S*sh: ([^\s:]+): not found$/,
  /^g?make(?:\[\d+\])?: ([^\s:]+): (?:No such file or directory|Command not found)$/,
  /^(?:\/usr\/bin\/)?env: ['‘]?([^\s:'’]+)['’]?: No such file or directory$/,
  /The term '([^']+)' is not recognized/,
  /无法将“([^”]+)”项识别为/,
  /^'([^']+)' (?:is not recognized as an internal|不是内部或外部命令)/,
  /python[\d.]*(?:\.exe)?: No module named ([\w.]+)$/,
];

function missingProgram(line: string): string | undefined {
  if (!MAY_BE_MISSING.test(line)) return undefined;
  return MISSING_PROGRAM.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
}

/** Reads a check's whole output in one pass, in memory that does not grow with it. */
export async function readCheckLog(path: string): Promise<CheckLog> {
  const excerpt = new ExcerptReader();
  const tests = new TestReportReader();
  const denials = new Set<string>();
  let missing: string | undefined;
  await forEachLine(path, (line) => {
    excerpt.read(line);
    // A test's title may well speak of a denial.
    if (tests.read(line) || line.includes('# Subtest: ')) return;
    missing ??= missingProgram(line);
    const at = denials.size < MAX_DENIALS ? line.search(DENIAL) : -1;
    if (at < 0) return;
    denials.add(detached(clip(line.slice(Math.max(0, at - DENIAL_CONTEXT)).trim(), 2 * DENIAL_CONTEXT)));
  });
  return {
    excerpt: excerpt.finish(),
    tests: tests.finish(),
    denials: [...denials],
    ...(missing && { missing }),
  };
}
