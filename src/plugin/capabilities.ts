import type { Context } from './harness-api.ts';

/** Features are detected by method, never by version number. */
export function missingCapabilities(ctx: Context): string[] {
  const controller = ctx.get('sessionController');
  const subagents = ctx.get('subagents');
  const present = {
    sessions: controller && 'prompt' in controller && 'resolveAgent' in controller && ctx.get('sessionQuery'),
    workspaces: ctx.get('workspaceRegistry'),
    archive: ctx.get('workspaceRegistry')?.archivedSessionIds ?? ctx.get('workspaceController'),
    models: ctx.get('modelController') ?? (controller && 'modelCatalog' in controller),
    checks: ctx.get('sandbox') && ctx.get('sandboxPolicy') && ctx.get('subprocess'),
    read_only: ctx.get('permissionPresets') && ctx.get('approval'),
    subagents: subagents && 'waitForChildren' in subagents,
    review: subagents && 'startActivation' in subagents && ctx.get('tools'),
    goals: ctx.get('goals'),
    teams: ctx.get('agentTeams'),
  };
  return Object.entries(present).flatMap(([capability, found]) => (found ? [] : [capability]));
}
