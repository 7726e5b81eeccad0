import { resolve } from 'node:path';
import { z } from 'zod';
import type { TurnLine, TurnQuery } from '../callbacks/turns/read.ts';
import { withTimeLimit } from '../shared/changes.ts';
import { parseDuration, SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { duration, identifier, path } from '../shared/fields.ts';
import { operation, type LocalContext } from './operation.ts';

const DEFAULT_TIMEOUT_MS = 1800 * SECOND;

const since = z.string().transform((text, context) => {
  const ago = parseDuration(text, 's');
  const time = ago === undefined ? Date.parse(/^\d{4}-\d\d-\d\d/.test(text) ? text : '') : Date.now() - ago;
  if (!Number.isNaN(time)) return time;
  context.addIssue(`"${text}" is neither a duration such as 10m nor a time such as 2027-01-31T09:00:00Z`);
  return z.NEVER;
});

const turnFilter = z.strictObject({
  claude: z.boolean().optional().describe("Claude Code's turns, not Harness's"),
  codex: z.boolean().optional().describe("Codex's turns, not Harness's"),
  session: identifier.optional().describe('Only sessions whose id contains this'),
  cwd: path.optional().describe('Only sessions in exactly this folder'),
  since: since.optional().describe('Start this long ago (10m), or at this ISO time'),
  cursor: path.optional().describe('Go on from the place saved in this file, and save the new place'),
  full: z.boolean().optional().describe('Include the whole reply'),
});

const flags = {
  session: '--session <id>',
  cwd: '--cwd <folder>',
  since: '--since <when>',
  cursor: '--cursor <file>',
};

function queryOf(
  { claude, codex, ...filter }: z.output<typeof turnFilter>,
  { caller }: LocalContext,
): TurnQuery {
  if (claude && codex)
    throw new ForemanError('invalid_input', 'Both --claude and --codex were given. Use one of them.');
  return {
    ...filter,
    agent: claude ? 'claude' : codex ? 'codex' : 'dsh',
    cwd: filter.cwd && resolve(caller.folder, filter.cwd),
  };
}

type WaitOutcome = TurnLine | { timeout: true; session: string | null; cwd: string | null };

export const waitTurn = operation({
  name: 'wait_turn',
  description:
    'Wait until a turn of Harness, Claude Code or Codex ends, and print its event. Exit 2 on timeout.',
  input: turnFilter.extend({
    timeout: duration('s').optional().describe('Give up after this long (default: 30m; 0: never)'),
  }),
  effect: 'reads',
  commands: [{ name: 'wait-turn', flags }],
  async handleLocally({ timeout = DEFAULT_TIMEOUT_MS, ...filter }, context): Promise<WaitOutcome> {
    const query = queryOf(filter, context);
    const { waitForTurn } = await import('../callbacks/turns/read.ts');
    const event = await withTimeLimit(context.signal, timeout, (signal) =>
      waitForTurn(query, context.home, signal),
    );
    if (!event && context.signal.aborted) throw new ForemanError('disconnected', 'The wait was interrupted.');
    return event ?? { timeout: true, session: query.session ?? null, cwd: query.cwd ?? null };
  },
  render: (outcome) => JSON.stringify(outcome),
  exitCode: (outcome) => (outcome.timeout ? 2 : 0),
  isDiagnostic: (outcome) => outcome.timeout === true,
  // 2 would read as a timeout.
  usageExitCode: 1,
});

export const turns = operation({
  name: 'turns',
  description: 'List the turns that ended since the last call, or since a time, one JSON line each.',
  input: turnFilter,
  effect: 'reads',
  commands: [{ name: 'turns', flags }],
  handleLocally: async (filter, context) =>
    (await import('../callbacks/turns/read.ts')).listTurns(queryOf(filter, context), context.home),
  render: (list) => list.map((turn) => JSON.stringify(turn)).join('\n'),
  usageExitCode: 1,
});
