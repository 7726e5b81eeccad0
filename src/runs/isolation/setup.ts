import { ForemanError } from '../../shared/errors.ts';
import { clip, oneLine } from '../../shared/text.ts';
import { runCheck } from '../checks.ts';
import type { RunContext } from '../context.ts';
import { readProjectSettings, SETTINGS_FILE } from '../project-settings.ts';

/** Runs the project's setup commands in a run's copy, inside the sandbox. Once, unless `again`. */
export async function setUpCopy(context: RunContext, { again = false } = {}): Promise<void> {
  const { run, copies, signal } = context;
  if (!run.copy || (copies.requireKept(run.copy).isSetUp && !again)) return;
  for (const command of readProjectSettings(run.copy.project).setup ?? []) {
    context.report(`setting up the copy: ${clip(oneLine(command), 80)}`);
    const { result } = await runCheck(context, { command }, signal);
    if (result.passed) continue;
    throw new ForemanError(
      'unavailable',
      `The setup command "${clip(command, 200)}" failed in the copy: ${result.fix ?? clip(result.output_tail, 1000)} (whole output: ${result.log}). Fix it in ${SETTINGS_FILE}, then resume the run.`,
    );
  }
  copies.update(run.copy, (copy) => (copy.isSetUp = true));
}
