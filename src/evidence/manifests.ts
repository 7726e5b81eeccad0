import { parse } from 'jsonc-parser';

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** As much of a JSON object as can be read: the project's own tools report a broken manifest better than we could. */
export function readJsonObject(text: string | undefined): Record<string, unknown> {
  const value: unknown = parse(text ?? '');
  return isRecord(value) ? value : {};
}

/** The scripts of a package.json, without the `test` placeholder that `npm init` writes. */
export function packageScripts(text: string | undefined): Map<string, string> {
  const { scripts } = readJsonObject(text);
  return new Map(
    Object.entries(isRecord(scripts) ? scripts : {}).flatMap(([name, command]) =>
      typeof command === 'string' && command.trim() && !command.includes('no test specified')
        ? [[name, command]]
        : [],
    ),
  );
}

export const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

/** The lines that define each target and variable of a Makefile or justfile. */
export function makeDefinitions(text: string | undefined): Map<string, string[]> {
  const definitions = new Map<string, string[]>();
  let names: string[] = [];
  for (const line of (text ?? '').replaceAll(/\\\r?\n/g, ' ').split('\n')) {
    if (/^\s*(?:#|$)/.test(line)) continue;
    if (!/^[\t ]/.test(line)) {
      const head = /^(?:export |override )?([^:=]+)[:=]/.exec(line.trim())?.[1] ?? '';
      names = head.split(/[\s?+!]+/).filter(Boolean);
    }
    for (const name of names) {
      if (!definitions.has(name)) definitions.set(name, []);
      definitions.get(name)?.push(line.trim());
    }
  }
  return definitions;
}
