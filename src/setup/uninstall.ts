import { existsSync } from 'node:fs';
import { daemonStatus, daemonStop } from '../operations/daemon.ts';
import type { LocalContext } from '../operations/operation.ts';
import type { SetupReport, UninstallChoices } from '../operations/setup.ts';
import { ForemanError } from '../shared/errors.ts';
import { plural } from '../shared/text.ts';
import { setupContext } from './context.ts';
import { setDeclined } from './declined.ts';
import { planStep } from './plan.ts';
import { PURGE_STEP, purgeStep } from './purge.ts';
import { withConsent } from './setup.ts';
import type { Step } from './step.ts';
import { APP_STEP } from './steps/app.ts';
import { stepsFor } from './steps/index.ts';
import { purgeTurnEventsStep } from './steps/two-way.ts';

const daemonStep = (call: LocalContext): Step => ({
  id: 'daemon',
  title: 'The daemon',
  needs: APP_STEP,
  plan: () => ({ status: 'unchanged' }),
  async planUndo() {
    const status = await call.call(daemonStatus, {});
    if (!status.running) return { status: 'unchanged' };
    const loss = status.active_runs > 0 ? `, which interrupts ${plural(status.active_runs, 'run')}` : '';
    return { change: `stop it${loss}`, apply: () => call.call(daemonStop, {}).then(() => undefined) };
  },
});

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

  // Every step rests on our home, which holds what undoing it takes.
  const installed = stepsFor(context).map((step) => ({ needs: PURGE_STEP, ...step }));
  const steps = isPartial
    ? installed.filter((step) => step.client).toReversed()
    : [
        daemonStep(call),
        ...installed.toReversed(),
        ...(purge ? [purgeTurnEventsStep(context), purgeStep(context)] : []),
      ];
  const planned = await Promise.all(steps.map((step) => planStep(step, true)));
  const report = await withConsent(
    call,
    input,
    planned.filter(({ row }) => row.status !== 'unchanged'),
  );
  if (report.mode === 'applied' && input.project === undefined && existsSync(call.home))
    setDeclined(call.home, context.clients, true);
  return { ...report, steps: report.steps.filter(({ status }) => status !== 'unchanged') };
}
