// The questions of `setup` and `uninstall` on a terminal. They go to stderr, which leaves stdout to the result.
import { confirm, isCancel, multiselect } from '@clack/prompts';
import { renderRows, type Row } from '../operations/setup.ts';
import { ForemanError } from '../shared/errors.ts';

const output = process.stderr;
const declined = () => new ForemanError('refused', 'Nothing was changed.');

/** Takes questions by field, and returns the fields that the user ticked. */
export async function askChoices(questions: Map<string, string>): Promise<string[]> {
  if (questions.size === 0) return [];
  const options = [...questions].map(([value, label]) => ({ value, label }));
  const answer = await multiselect({
    message: 'Optional (space ticks, Enter goes on)',
    options,
    required: false,
    output,
  });
  if (isCancel(answer)) throw declined();
  return answer;
}

export async function confirmPlan(rows: Row[]): Promise<void> {
  output.write(`\n${renderRows(rows)}\n\n`);
  if ((await confirm({ message: 'Make these changes?', output })) !== true) throw declined();
}
