import { z } from 'zod';
import { plural } from '../shared/text.ts';
import { identifier, path } from '../shared/fields.ts';
import { operation } from './operation.ts';
import { fitSections } from './render/budget.ts';
import { changeSection, fileName } from './render/evidence.ts';
import { VERIFIED_LIMIT } from './render/run.ts';
import { table } from './render/table.ts';

const run_id = identifier.describe('The run');
const paths = z
  .array(path)
  .max(1000)
  .optional()
  .describe("Only these files or folders, relative to the run's folder");
const listed = (heading: string, files: string[]) => ({
  heading,
  items: files.map((file) => `  ${fileName(file)}`),
});

export const diff = operation({
  name: 'dsh_diff',
  description: "Show a run's changes as a unified diff, a page at a time.",
  input: z.strictObject({
    run_id,
    paths,
    page: z.int().min(1).default(1).describe('The page to show'),
    all: z.boolean().optional().describe('Show it all at once'),
  }),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'diff', arguments: ['<run_id>', '[paths...]'] }],
  handle: (input, { services }) => services.outcome.diff(input),
  render: (output) =>
    [
      output.files === 0 ? 'No file changed.' : output.diff.replace(/\n$/, ''),
      output.next_page &&
        `(page ${output.page} of the diff of ${plural(output.files, 'file')}; ask for page ${output.next_page}, or name paths)`,
      output.page === 1 &&
        fitSections([listed('Changed by someone else, and shown only if named:', output.person_edits)], 1000),
    ]
      .filter(Boolean)
      .join('\n'),
});

export const revert = operation({
  name: 'dsh_revert',
  description: 'Put back the files that a run, or its apply, changed. Refuses if any has changed since.',
  input: z.strictObject({
    run_id,
    paths,
    skip_changed: z
      .boolean()
      .optional()
      .describe('Leave the files that cannot be restored, and restore the others'),
    person_edits: z.boolean().optional().describe('Also revert what someone else changed during the run'),
    undo: z.boolean().optional().describe("Undo the run's latest revert"),
  }),
  effect: 'destroys',
  tool: [],
  commands: [{ name: 'revert', arguments: ['<run_id>', '[paths...]'] }],
  handle: (input, { services }) => services.outcome.revert(input),
  render({ run_id: id, undo, restored, removed, skipped, person_edits }) {
    const done = undo
      ? `Undid the revert of ${id}.`
      : `Reverted ${id}. To undo: dsh-foreman revert ${id} --undo`;
    return fitSections(
      [
        { items: [restored.length + removed.length > 0 ? done : 'No file was changed.'] },
        { heading: 'Skipped:', items: skipped.map((file) => `  ${fileName(file.path)} (${file.why})`) },
        listed('Restored:', restored),
        listed('Removed:', removed),
        listed('Left alone, since someone else changed them:', person_edits),
      ],
      VERIFIED_LIMIT,
    );
  },
});

export const apply = operation({
  name: 'dsh_apply',
  description: "Merge an isolated run's work into your folder: all of it, or on a conflict nothing.",
  input: z.strictObject({ run_id }),
  effect: 'destroys',
  tool: [],
  commands: [{ name: 'apply', arguments: ['<run_id>'] }],
  handle: (input, { services }) => services.outcome.apply(input.run_id),
  render: ({ files, changes }) =>
    files === 0
      ? 'There is nothing left to apply.'
      : fitSections([changeSection('Applied', changes)], VERIFIED_LIMIT),
});

export const discard = operation({
  name: 'dsh_discard',
  description: "Delete an isolated run's copy, with any work in it that was not applied.",
  input: z.strictObject({ run_id }),
  effect: 'destroys',
  tool: [],
  commands: [{ name: 'discard', arguments: ['<run_id>'] }],
  handle: (input, { services }) => services.outcome.discard(input.run_id),
  render: ({ run_id: id, discarded }) =>
    discarded.length > 0 ? `Discarded ${id}.` : `${id} has no copy left.`,
});

export const listCopies = operation({
  name: 'dsh_list_copies',
  description: 'List the copies of isolated runs that are still on disk.',
  input: z.strictObject({}),
  effect: 'reads',
  tool: [],
  commands: [{ name: 'copies' }],
  handle: (_input, { services }) => services.outcome.copies(),
  renderForTerminal: (rows) =>
    table(
      ['run', 'unapplied files', 'last used', 'project'],
      rows.map((row) => [row.run_id, String(row.unapplied_files), row.used_at.slice(0, 16), row.cwd]),
    ),
});
