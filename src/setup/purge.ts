// Deleting our whole home. DSH_FOREMAN_HOME may name a folder that the user keeps other things in.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { ForemanError } from '../shared/errors.ts';
import { harnessHome } from '../shared/home.ts';
import { isInside } from '../shared/paths.ts';
import { clip } from '../shared/text.ts';
import { inUserHome } from './machine.ts';
import type { SetupContext, Step } from './step.ts';

export const PURGE_STEP = 'purge';

const OUR_FOLDERS =
  /^(app|backups|claude-code-provider|compiled|copies|helper-sessions|hosts|inboxes|logs|proofs|setup|snapshots|turns|windowless|worker)$/;
const OUR_FILES =
  /^((clients|copies|queue|runs|tokens)\.db|daemon\.|doubao[.-]|(helpers|prices|provider)\.json$|status\.ini$|\.DS_Store$)/;

function assertOnlyOurs({ home, machine }: SetupContext): void {
  const refusal = (held: string) =>
    new ForemanError(
      'refused',
      `${home} holds more than our files (${clip(held, 200)}), so it cannot be purged. Leave out --purge.`,
    );
  const held = [machine.userHome, harnessHome(machine.env)].find((folder) => isInside(home, folder));
  if (held !== undefined) throw refusal(held);
  if (home === inUserHome(machine, '.dsh-foreman') || !existsSync(home)) return;
  const others = readdirSync(home).filter((name) => !OUR_FOLDERS.test(name) && !OUR_FILES.test(name));
  if (others.length > 0) throw refusal(others.join(', '));
}

export function purgeStep(context: SetupContext): Step {
  const { home } = context;
  assertOnlyOurs(context);
  return {
    id: PURGE_STEP,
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
