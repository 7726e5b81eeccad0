// The commands that need no preflight: they are how one finds out what is wrong, and puts it right.
import { z } from 'zod';
import type { ModeSwitch } from '../../doubao/controls.ts';
import {
  exitOfReadiness,
  ifRead,
  renderAccount,
  renderContext,
  renderModels,
  renderQuota,
  renderReadiness,
  renderState,
} from '../../doubao/render.ts';
import { resolveTarget } from '../../doubao/target.ts';
import { assumedMode, doubaoOperation, gateOf, targetFields } from './fields.ts';

const readings = () => import('../../doubao/readings.ts');
const input = z.strictObject(targetFields);
const PREFLIGHT_SWITCHES = ['--no-preflight', '--force'];
const ignores = [...PREFLIGHT_SWITCHES, '--mode <mode>'];

export const doubaoDoctor = doubaoOperation({
  name: 'doubao_doctor',
  description: 'Check that Doubao can take a task.',
  input: z.strictObject({ ...targetFields, mode: assumedMode }),
  effect: 'changes',
  commands: [{ name: 'doubao doctor', ignores: PREFLIGHT_SWITCHES }],
  async handle(choice, context) {
    const { preflight } = await import('../../doubao/preflight.ts');
    const readiness = await preflight(gateOf(choice, context));
    return { ...readiness, report: renderReadiness(readiness) };
  },
  render: ({ report }) => report,
  exitCode: (result) => exitOfReadiness(result),
});

export const doubaoState = doubaoOperation({
  name: 'doubao_state',
  description: "Show Doubao's mode and model, clicking nothing.",
  input,
  effect: 'changes',
  commands: [{ name: 'doubao state', ignores }],
  handle: async (choice, { caller }) => (await readings()).state(resolveTarget(choice, caller.env)),
  render: renderState,
});

export const doubaoMode = doubaoOperation({
  name: 'doubao_mode',
  description: 'Switch Doubao to work mode or chat mode.',
  input: z.strictObject({ mode: z.enum(['work', 'chat']), ...targetFields }),
  effect: 'changes',
  commands: [{ name: 'doubao mode', arguments: ['<mode>'], ignores }],
  handle: async ({ mode, ...choice }, { caller }) =>
    (await readings()).mode(resolveTarget(choice, caller.env), mode),
  ...ifRead<ModeSwitch>(
    ({ changed, modeAfter }) => `${changed ? 'switched to' : 'already in'} ${modeAfter} mode`,
  ),
});

export const doubaoModels = doubaoOperation({
  name: 'doubao_models',
  description: "List the models in Doubao's menu.",
  input,
  effect: 'changes',
  commands: [{ name: 'doubao models', ignores }],
  handle: async (choice, { caller }) => (await readings()).models(resolveTarget(choice, caller.env)),
  ...ifRead(renderModels),
});

export const doubaoQuota = doubaoOperation({
  name: 'doubao_quota',
  description: "Read Doubao's 5-hour and 7-day quota.",
  input,
  effect: 'changes',
  commands: [{ name: 'doubao quota', ignores }],
  async handle(choice, { caller, report }) {
    const trace = caller.env.DOUBAO_QUOTA_DEBUG === '1' ? report : undefined;
    return (await readings()).quota(resolveTarget(choice, caller.env), trace);
  },
  ...ifRead(renderQuota),
});

export const doubaoUsage = doubaoOperation({
  name: 'doubao_usage',
  description: "Read how full the open conversation's context is.",
  input,
  effect: 'changes',
  commands: [
    { name: 'doubao usage', ignores },
    { name: 'doubao context-window', ignores },
  ],
  handle: async (choice, { caller }) => (await readings()).contextUsage(resolveTarget(choice, caller.env)),
  ...ifRead(renderContext),
});

export const doubaoAccount = doubaoOperation({
  name: 'doubao_account',
  description: "Read the plan and figures in Doubao's account menu.",
  input,
  effect: 'changes',
  commands: [{ name: 'doubao account', ignores }],
  handle: async (choice, { caller }) => (await readings()).account(resolveTarget(choice, caller.env)),
  ...ifRead(renderAccount),
});
