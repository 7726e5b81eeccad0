import type { HarnessHost, ModelChoice } from '../harness/host.ts';
import { agentOf, lacking, service, type Context, type Selection } from './harness-api.ts';

export const toChoice = ({ provider, model, reasoningEffort }: Selection): ModelChoice => ({
  provider,
  model,
  reasoning_effort: reasoningEffort,
});

export function modelMethods(ctx: Context): Pick<HarnessHost, 'catalog' | 'selectModel' | 'busySendMode'> {
  return {
    async catalog() {
      const raw = await (ctx.get('modelController')?.catalog() ??
        service(ctx, 'sessionController').modelCatalog?.());
      if (!raw) throw lacking('model list');
      const models = raw.groups.flatMap((group) =>
        group.models.map(({ id, name, reasoning }) => ({
          provider: group.id,
          model: id,
          name,
          reasoning_efforts: reasoning?.efforts.map((effort) => effort.id),
          default_effort: reasoning?.defaultEffort,
        })),
      );
      const failures = raw.failures.map(({ id, message }) => ({ provider: id, message }));
      return { default: toChoice(raw.default), models, ...(failures.length > 0 && { failures }) };
    },

    // Not `sessionController.selectModel`, which also overwrites the user's default.
    async selectModel({ sessionId, model: { provider, model, reasoning_effort } }) {
      const agent = await agentOf(ctx, sessionId);
      const selection = { provider, model, ...(reasoning_effort && { reasoningEffort: reasoning_effort }) };
      const { agents } = service(ctx, 'sessionController');
      if (agent.model) await agent.model.select(selection);
      else if (agents?.selectForNextRequest) agents.selectForNextRequest(agent, selection);
      else throw lacking('way to choose a model for one session');
    },

    async busySendMode() {
      const settings = ctx.get('settings')?.describe();
      const setting = settings?.find(({ ns }) => ns === 'ui-conversation')?.value?.busyEnter;
      if (setting === undefined) return null;
      return setting === 'steer' ? 'steer' : 'followup';
    },
  };
}
