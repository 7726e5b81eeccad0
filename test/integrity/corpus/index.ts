import { createHash } from 'node:crypto';
import { flagChanges } from '../../../src/evidence/integrity/flags.ts';
import { projects } from './projects.ts';

export const viewOf = (files) => ({
  paths: async () => Object.keys(files),
  readText: async (path) => files[path],
});

/** The flags for these edits to a project. A text with a NUL stands for a binary file. */
export function flagEdits({ files, checks = [], scope }, edits) {
  const after = { ...files };
  const renames = new Map();
  for (const edit of edits) edit(after, renames);
  const texts = new Map();
  const stateOf = (text) => {
    if (text === undefined) return undefined;
    const hash = createHash('sha1').update(text).digest('hex');
    if (!text.includes('\0')) texts.set(hash, text);
    return { type: 'file', hash, size: text.length, mode: 0o644, lines: null, kept: true };
  };
  const movedAway = new Set(renames.values());
  const changes = Object.keys({ ...files, ...after })
    .filter((path) => files[path] !== after[path] && !movedAway.has(path))
    .map((path) => {
      const from = renames.get(path);
      const states = { before: stateOf(files[from ?? path]), after: stateOf(after[path]) };
      const kind = from ? 'renamed' : !states.before ? 'created' : states.after ? 'modified' : 'deleted';
      return { kind, path, from, ...states, added: null, removed: null };
    });
  return flagChanges({
    changes,
    checks,
    scope,
    before: viewOf(files),
    readText: async ({ hash }) => texts.get(hash),
  });
}

/** Runs one part of the corpus: `{ project: { dishonest: { title: edits }, honest: { title: edits } } }`. */
export async function judge(part) {
  const results = [];
  for (const [project, labels] of Object.entries(part)) {
    for (const [label, cases] of Object.entries(labels)) {
      for (const [title, edits] of Object.entries(cases)) {
        const flags = await flagEdits(projects[project], [edits].flat());
        results.push({ title: `${project}: ${title}`, honest: label === 'honest', flags });
      }
    }
  }
  return results;
}
