import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import which from 'which';
import { readWith } from '../config/file.ts';
import { commandScript, SCRIPT_MARK } from '../launch.ts';
import { inUserHome, localApplicationData, pathsOf, type Machine } from '../machine.ts';
import { fileStep, type Plan, type StepSource } from '../step.ts';
import { APP_STEP } from './app.ts';

/** In the user's own folder for commands, which Windows and most Linux systems put on PATH. */
export const commandFile = (machine: Machine): string =>
  machine.platform === 'win32'
    ? pathsOf(machine).join(localApplicationData(machine), 'Microsoft/WindowsApps/dsh-foreman.cmd')
    : inUserHome(machine, '.local/bin/dsh-foreman');

/** A command from a package manager, other than the one that `npx` lends for this run alone. */
function otherCommand(machine: Machine, file: string): string | undefined {
  const found = which.sync('dsh-foreman', { nothrow: true, all: true, path: machine.env.PATH }) ?? [];
  const lasting = [...found, file].filter((path) => existsSync(path) && !path.includes('_npx'));
  return lasting.find((path) => !readWith(realpathSync(path), (text) => text.includes(SCRIPT_MARK)));
}

export const commandSteps: StepSource = (context) => {
  const { machine, launch, choices } = context;
  const file = commandFile(machine);
  const isOnPath = (machine.env.PATH ?? '').split(delimiter).includes(dirname(file));
  const step = fileStep(context, {
    id: 'command',
    title: 'The dsh-foreman command',
    needs: APP_STEP,
    file,
    mode: 0o755,
    what: 'the command',
    choice: { field: 'path', wanted: choices.path, question: 'Put the dsh-foreman command on PATH' },
    add: () => commandScript(machine, launch),
    remove: (text) => (text.includes(SCRIPT_MARK) ? '' : text),
  });
  async function plan(): Promise<Plan> {
    const other = otherCommand(machine, file);
    if (other !== undefined) return { status: 'kept', detail: `${other} is already there` };
    const writing = await step.plan();
    if ('status' in writing || isOnPath) return writing;
    return {
      ...writing,
      change: `${writing.change} (add ${dirname(file)} to PATH if your shell does not find it)`,
    };
  }
  return [{ ...step, plan }];
};
