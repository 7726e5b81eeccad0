import type { InputRequests } from '@modelcontextprotocol/server';
import { approvalQuestion, type Approval } from '../operations/approval.ts';
import { decide } from '../operations/control.ts';
import { codeOf } from '../shared/errors.ts';
import type { Invoke } from './results.ts';

/** A form that the client shows to its user, never to its model. Its key names the run and the request. */
export const approvalForm = (approval: Approval): InputRequests => ({
  [`${approval.run_id} ${approval.id}`]: {
    method: 'elicitation/create',
    params: {
      mode: 'form',
      message: approvalQuestion(approval),
      requestedSchema: {
        type: 'object',
        properties: { allow: { type: 'boolean', title: 'Allow once' } },
        required: ['allow'],
      },
    },
  },
});

/** `allow` is undefined when nobody decided: a client with no person answers `cancel`. */
function readApprovalForm(
  responses: object | undefined,
): { run_id: string; id: string; allow?: boolean } | undefined {
  const [key, response] = Object.entries(responses ?? {})[0] ?? [];
  const [run_id, id] = key?.split(' ') ?? [];
  if (run_id === undefined || id === undefined) return undefined;
  const { action, content } = (response ?? {}) as { action?: string; content?: { allow?: unknown } };
  return {
    run_id,
    id,
    allow: action === 'accept' ? content?.allow === true : action === 'decline' ? false : undefined,
  };
}

export async function passOnDecision(
  responses: object | undefined,
  invoke: Invoke,
): Promise<ReturnType<typeof readApprovalForm>> {
  const decision = readApprovalForm(responses);
  if (decision?.allow === undefined) return decision;
  await invoke(decide, decision).catch((error: unknown) => {
    // It was decided in Harness first, and that stands.
    if (codeOf(error) !== 'conflict') throw error;
  });
  return decision;
}
