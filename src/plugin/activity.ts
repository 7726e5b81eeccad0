import { setImmediate } from 'node:timers/promises';
import type { Activity, Goal, HarnessHost, Job } from '../harness/host.ts';
import { Changes, unlessAborted } from '../shared/changes.ts';
import { SECOND } from '../shared/duration.ts';
import { guarded } from './guard.ts';
import { agentOf, rootOf, service, type Agent, type Context } from './harness-api.ts';

const MAX_STOP_ATTEMPTS = 5;
// Harness gives a job 3 s between SIGTERM and SIGKILL.
const STOP_ATTEMPT_MS = 4 * SECOND;

export function activityMethods(
  ctx: Context,
): Pick<HarnessHost, 'whenIdle' | 'activity' | 'stop' | 'pursueGoal'> {
  const changes = new Changes();
  const announce = guarded(ctx, () => changes.announce());
  ctx.on('agent/status', announce, { global: true });
  ctx.on('goal/activation-changed', announce, { global: true });
  ctx.on(
    'session/event',
    guarded(
      ctx,
      (_session, { type }) => (type === 'job/settled' || type === 'goal/change') && changes.announce(),
    ),
    { global: true },
  );

  // A stopped child or job wakes its parent for one more model request, unless that step is rejected.
  const stopping = new Map<string, ReturnType<HarnessHost['stop']>>();
  ctx.on(
    'agent/pre-step',
    async ({ agent }, next) => (stopping.has(rootOf(ctx, agent.session)) ? { kind: 'reject' } : next()),
    { global: true, prepend: true },
  );

  const rawGoal = (agent: Agent) => ctx.get('goals')?.get(agent);
  const pursuesGoal = (agent: Agent) =>
    rawGoal(agent)?.phase === 'active' && rawGoal(agent)?.activation === 'armed';

  function goalOf(agent: Agent): Goal | null {
    const goal = rawGoal(agent);
    return goal ? { objective: goal.objective, phase: goal.phase, rounds: goal.roundsStarted } : null;
  }

  const jobsOf = (agent: Agent): Job[] =>
    (ctx.get('jobs')?.list(agent.id) ?? [])
      .filter(({ owner, status }) => owner === agent.id && (status === 'running' || status === 'stopping'))
      .map(({ id, label, startedAt }) => ({ id, label, startedAt }));

  async function activityOf(sessionId: string): Promise<Activity[]> {
    const entries = await ctx.waterfall('workspace/session-activity', { sessionId }, async () => []);
    return entries.map(({ kind, items }) => ({
      kind,
      count: items?.length ?? 1,
      labels: items?.map(({ id, label }) => label ?? id) ?? [],
    }));
  }

  async function untilIdle(agent: Agent, ignoreGoal: boolean, signal: AbortSignal): Promise<void> {
    for (;;) {
      await unlessAborted(agent.whenIdle(), signal);
      // This resolves only after each child's notice has reached its parent, which closes the gap between the two.
      const hadChildren = await unlessAborted(
        Promise.resolve(ctx.get('subagents')?.waitForChildren(agent)),
        signal,
      );
      await setImmediate();
      if (hadChildren || agent.status === 'running') continue;
      if (ignoreGoal || !pursuesGoal(agent)) return;
      await changes.until(() => agent.status === 'running' || !pursuesGoal(agent), signal);
    }
  }

  async function stopOnce(agent: Agent): Promise<void> {
    const signal = AbortSignal.timeout(STOP_ATTEMPT_MS);
    if (pursuesGoal(agent)) service(ctx, 'goals').disarm(agent);
    agent.cancel({ kind: 'user' });
    await ctx.parallel('workspace/session-stop', { sessionId: agent.id });
    const children = service(ctx, 'agents')
      .list()
      .filter(({ session: { header } }) => header.origin === 'subagent' && header.parentSession === agent.id);
    const drained = ctx.get('subagents')?.drainChildren(
      agent,
      children.map(({ id }) => id),
    );
    await unlessAborted(Promise.resolve(drained), signal);
    await changes.until(() => jobsOf(agent).length === 0, signal);
    await untilIdle(agent, true, signal);
    // Notices of what was just stopped would otherwise open the session's next turn.
    agent.cancel({ kind: 'user' });
  }

  async function stop(sessionId: string): ReturnType<HarnessHost['stop']> {
    const agent = service(ctx, 'agents').get(sessionId);
    for (let attempts = 1; ; attempts += 1) {
      // What an attempt failed to stop shows in the activity below.
      if (agent) await Promise.allSettled([stopOnce(agent)]);
      const activity = await activityOf(sessionId);
      if (activity.length === 0 || !agent || attempts === MAX_STOP_ATTEMPTS) return { attempts, activity };
    }
  }

  return {
    async whenIdle({ sessionId, ignoreGoal = false }, signal = new AbortController().signal) {
      const agent = service(ctx, 'agents').get(sessionId);
      if (!agent) return { jobs: [], goal: null };
      await untilIdle(agent, ignoreGoal, signal);
      return { jobs: jobsOf(agent), goal: goalOf(agent) };
    },

    async activity({ sessionId }) {
      const agent = service(ctx, 'agents').get(sessionId);
      return { activity: await activityOf(sessionId), goal: agent ? goalOf(agent) : null };
    },

    stop({ sessionId }) {
      const stopped = stopping.get(sessionId) ?? stop(sessionId).finally(() => stopping.delete(sessionId));
      stopping.set(sessionId, stopped);
      return stopped;
    },

    async pursueGoal({ sessionId, objective }) {
      const agent = await agentOf(ctx, sessionId);
      const goals = service(ctx, 'goals');
      const current = goals.get(agent);
      const unfinished = current?.phase === 'complete' ? undefined : current;
      if (objective === undefined || objective === unfinished?.objective) {
        if (unfinished && !pursuesGoal(agent)) goals.resume(agent, unfinished);
        return;
      }
      if (unfinished) goals.clear(agent, unfinished);
      goals.create(agent, { objective });
    },
  };
}
