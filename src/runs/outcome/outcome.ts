import type { RunServices } from '../context.ts';
import { diffRun } from './diff.ts';
import { revertRun } from './revert.ts';
import { applyRun, discardRun, listCopies } from './unapplied.ts';

/** What a caller can do with the changes of a run that has ended. */
export const outcomeOperations = (services: RunServices) => ({
  diff: (request: Parameters<typeof diffRun>[0]) => diffRun(request, services),
  revert: (request: Parameters<typeof revertRun>[0]) => revertRun(request, services),
  apply: (runId: string) => applyRun(runId, services),
  discard: (runId: string) => discardRun(runId, services),
  copies: () => listCopies(services),
});
