import { randomUUID } from 'node:crypto';
import type { HarnessHost } from '../harness/host.ts';
import { unlessAborted } from '../shared/changes.ts';
import { guarded } from './guard.ts';
import { agentOf, lacking, service, type Context } from './harness-api.ts';

const REVIEWER_TOOLS = new Set(['read', 'glob', 'grep', 'structured_output']);

export function reviewMethod(ctx: Context): HarnessHost['review'] {
  const reviewers = new Map<string, { failure?: string }>();
  let enforced = false;

  ctx.inject(
    ['tools'],
    guarded(ctx, (scope: Context) => {
      service(scope, 'tools').guard(({ name, agent }) =>
        agent && reviewers.has(agent.id) && !REVIEWER_TOOLS.has(name)
          ? 'A reviewer may only read.'
          : undefined,
      );
      enforced = true;
    }),
  );
  // The guard above refuses other tools; this keeps them out of the reviewer's requests too.
  ctx.on(
    'system-prompt/assemble',
    async (_assembly, { agent }, next) => {
      const assembly = await next();
      if (!agent || !reviewers.has(agent.id)) return assembly;
      return { ...assembly, tools: assembly.tools.filter(({ name }) => REVIEWER_TOOLS.has(name)) };
    },
    { global: true, prepend: true },
  );
  // Harness would add the folder's AGENTS.md and skills, which the worker can write, as instructions.
  ctx.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      const step = await next();
      if (step.kind !== 'enter' || !reviewers.has(agent.id)) return step;
      return {
        ...step,
        messages: step.messages.filter(({ source }) => ['user', 'runtime-context'].includes(source.kind)),
      };
    },
    { global: true, prepend: true },
  );
  ctx.on(
    'session/event',
    guarded(ctx, (session, event) => {
      const reviewer = reviewers.get(session.header.id);
      if (reviewer && event.type === 'turn/end') reviewer.failure = event.data.reason?.error?.message;
    }),
    { global: true },
  );

  return async ({ sessionId, prompt, schema }, signal = new AbortController().signal) => {
    if (!enforced) throw lacking('way to confine a reviewer');
    const childId = randomUUID();
    const reviewer: { failure?: string } = {};
    reviewers.set(childId, reviewer);
    try {
      const activation = await service(ctx, 'subagents').startActivation({
        provider: 'spawn',
        delivery: 'caller',
        label: 'Independent review',
        childId,
        signal,
        request: {
          parent: await agentOf(ctx, sessionId),
          prompt: [{ type: 'text', text: prompt }],
          outputSchema: schema,
        },
      });
      try {
        const { structured } = await unlessAborted(activation.result, signal);
        return { answer: structured ?? null, failure: reviewer.failure };
      } finally {
        await activation.dispose();
      }
    } finally {
      reviewers.delete(childId);
    }
  };
}
