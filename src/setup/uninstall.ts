import { existsSync, rmSync } from 'node:fs';
import type { LocalContext } from '../operations/operation.ts';
import type { SetupReport, UninstallChoices } from '../operations/setup.ts';
import { ForemanError } from '../shared/errors.ts';
import { harnessHome } from '../shared/home.ts';
import { isInside } from '../shared/paths.ts';
import { setupContext } from './context.ts';
import { planStep } from './plan.ts';
import { withConsent } from './setup.ts';
import type { SetupContext, Step } from './step.ts';
import { stepsFor } from './steps/index.ts';

function purgeStep({ home, machine }: SetupContext): Step {
  if ([machine.userHome, harnessHome(machine.env)].some((folder) => isInside(home, folder)))
    throw new ForemanError(
      'refused',
      `${home} holds more than our files, so it cannot be purged. Leave out --purge.`,
    );
  return {
    id: 'purge',
    title: 'Run records, settings and backups',
    target: home,
    plan: () => ({ status: 'unchanged' }),
    planUndo: () =>
      existsSync(home)
        ? {
            change: 'delete the folder',
            apply: () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }),
          }
        : { status: 'unchanged' },
  };
}

export async function runUninstall(
  { purge, ...input }: UninstallChoices,
  call: LocalContext,
): Promise<SetupReport> {
  const context = setupContext(call, input, input.project === undefined);
  const isPartial = input.project !== undefined || input.clients?.some((id) => id !== 'all');
  if (isPartial && purge)
    throw new ForemanError(
      'invalid_input',
      '--purge removes everything, so it cannot go with --client or --project.',
    );
  const steps = [...(purge ? [purgeStep(context)] : []), ...stepsFor(context)].filter(
    (step) => !isPartial || step.client,
  );
  const planned = await Promise.all(steps.toReversed().map((step) => planStep(step, true)));
  return withConsent(
    call,
    input,
    planned.filter(({ row }) => row.status !== 'unchanged'),
  );
}
