import type { RunResult } from '../runs/result.ts';

export type Approval = NonNullable<RunResult['approval']>;

/** The request to leave the sandbox that an operation's output is waiting on. A face puts it to a person if it can. */
export const approvalIn = (output: unknown): Approval | undefined =>
  (output as Partial<RunResult> | null)?.approval;

export const approvalQuestion = ({ tool, reason, input }: Approval): string =>
  `The Harness worker asks to act outside its sandbox, once.\nIts reason: ${JSON.stringify(reason ?? 'none given')}\n${tool}: ${input ?? ''}\nAllow it?`;
