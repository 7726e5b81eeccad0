import type { SetupContext, Step, StepSource } from '../step.ts';
import { appSteps } from './app.ts';
import { approvalSteps } from './approval.ts';
import { clientSteps } from './clients.ts';
import { commandSteps } from './command.ts';
import { pluginSteps } from './plugin.ts';
import { predecessorSteps } from './predecessors.ts';
import { providerSteps } from './provider.ts';
import { skillSteps } from './skill.ts';
import { twoWaySteps } from './two-way.ts';

/** In the order of `setup`; `uninstall` goes backwards. */
const SOURCES: StepSource[] = [
  appSteps,
  pluginSteps,
  providerSteps,
  clientSteps,
  predecessorSteps,
  approvalSteps,
  skillSteps,
  twoWaySteps,
  commandSteps,
];

export const stepsFor = (context: SetupContext): Step[] => SOURCES.flatMap((source) => source(context));
