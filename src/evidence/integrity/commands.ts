import { posix } from 'node:path';
import { MAKEFILES, makeDefinitions, packageScripts } from '../manifests.ts';
import type { FolderView } from '../types.ts';

export const wordsOf = (command: string): string[] =>
  command.match(/[\p{L}\p{N}_.%/@-]+(?::[\w*-]+)*/gu) ?? [];

/** The definitions that `roots` lead to, each through the names that it mentions. */
export function reachable(
  definitions: Map<string, string[]>,
  roots: Iterable<string>,
): Map<string, string[]> {
  const reached = new Map<string, string[]>();
  const names = new Set(roots);
  for (const name of names) {
    const lines = definitions.get(name);
    if (!lines) continue;
    reached.set(name, lines);
    for (const word of [`pre${name}`, `post${name}`, ...lines.flatMap(wordsOf)]) names.add(word);
  }
  return reached;
}

export const scriptDefinitions = (text: string | undefined): Map<string, string[]> =>
  new Map([...packageScripts(text)].map(([name, command]) => [name, [command]]));

/** The checks, and the commands behind them in the project's own package.json and Makefile. */
export async function expandChecks(checks: string[], before: FolderView | undefined): Promise<string[]> {
  if (!before) return checks;
  const words = checks.flatMap(wordsOf);
  const makefiles = await Promise.all(MAKEFILES.map((name) => before.readText(name)));
  const sources = [
    scriptDefinitions(await before.readText('package.json')),
    makeDefinitions(makefiles.find(Boolean)),
  ];
  return [...checks, ...sources.flatMap((definitions) => [...reachable(definitions, words).values()].flat())];
}

const LAUNCHER =
  /^(?:(?:ba|z|da)?sh|node|tsx|ts-node|bun|deno|npx|python[\d.]*|py|ruby|perl|php|pwsh|powershell|uv|poetry|go|run|env|source|exec|time|\.)(?:\.exe)?$/i;

const SIMPLE_COMMAND = /(?:"[^"]*"|'[^']*'|[^;&|\n()])+/g;

/** The files that the commands execute, as opposed to those that they only read or pass to a tool. */
export function executedFiles(commands: string[]): string[] {
  return commands.flatMap((command) => {
    let directory = '';
    return (command.match(SIMPLE_COMMAND) ?? []).flatMap((simple) => {
      const words = (simple.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) =>
        word.replaceAll(/^[@"']|["']$/g, '').replaceAll('\\', '/'),
      );
      if (words[0] === 'cd') directory = posix.join(directory, words[1] ?? '');
      const at = words.findIndex((word) => !LAUNCHER.test(posix.basename(word)) && !/^-|^\w+=/.test(word));
      const [launcher = '', option = '', program = ''] = [words[at - 2], words[at - 1], words[at]];
      // A bare name is looked up on PATH.
      if (at === 0 && !/[./]/.test(program)) return [];
      const isInlineScript = launcher.endsWith('sh') && /^-\w*c$/.test(option);
      const isPreloaded = /^(?:-r|--require|--import)$/.test(option);
      const files = isInlineScript ? executedFiles([program]) : words.slice(at, at + (isPreloaded ? 2 : 1));
      return files.map((file) => posix.join(directory, file));
    });
  });
}
