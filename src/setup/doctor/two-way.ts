import { delimiter } from 'node:path';
import { readHelperSettings } from '../../callbacks/helpers/settings.ts';
import { findClient } from '../../callbacks/programs.ts';
import type { Finding } from '../../operations/doctor.ts';
import { messageOf } from '../../shared/errors.ts';
import { planStep } from '../plan.ts';
import { twoWaySteps } from '../steps/two-way.ts';
import { ok, warn, type DoctorContext } from './findings.ts';

function checkHelpers({ home, machine, command }: DoctorContext): Finding {
  try {
    const { tools, path } = readHelperSettings(home);
    for (const tool of tools)
      findClient(tool === 'subagent_codex' ? 'codex' : 'claude', [machine.env.PATH, ...path].join(delimiter));
    return ok('helpers', `Helpers for Harness: ${tools.join(', ') || 'none'}`);
  } catch (error) {
    return warn('helpers', messageOf(error), command('setup', '--helpers'));
  }
}

/** All of these are optional, so being off is no fault. */
export function checkTwoWay(context: DoctorContext): Promise<Finding[]> {
  return Promise.all(
    twoWaySteps(context).map(async (step) => {
      const { status, detail } = (await planStep(step)).row;
      const flag = `--${step.choice?.field}`;
      if (status === 'failed')
        return warn(step.id, `${step.title}: ${detail}`, context.command('setup', flag));
      if (status !== 'unchanged') return ok(step.id, `${step.title}: off (setup ${flag} turns it on)`);
      return step.id === 'helpers' ? checkHelpers(context) : ok(step.id, `${step.title}: on`);
    }),
  );
}
