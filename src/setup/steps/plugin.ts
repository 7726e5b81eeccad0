// Adds the plugin to a profile with the result of `dsh plugin add <folder>`, which itself needs pnpm, and refuses the
// desktop app's profile.
import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { ForemanError } from '../../shared/errors.ts';
import { relink, removeLink } from '../app.ts';
import { readConfig } from '../client-config.ts';
import { valueAt } from '../config/data.ts';
import { addToList, json, removeFromList } from '../config/json.ts';
import { currentApp } from '../installed.ts';
import { BUNDLES, bundlesOf, inProfile, profileNames, windowProfiles } from '../profiles.ts';
import { fileStep, type SetupContext, type Step, type StepSource } from '../step.ts';
import { APP_STEP } from './app.ts';

export const PACKAGE = 'dsh-foreman';
const DEPENDENCY = ['dependencies', PACKAGE];

function unlink(link: string): void {
  removeLink(link);
  if (existsSync(dirname(link)) && readdirSync(dirname(link)).length === 0) rmdirSync(dirname(link));
}

function pluginStep(context: SetupContext, profile: string): Step {
  const { machine, home } = context;
  const file = inProfile(machine, profile, 'package.json');
  const link = inProfile(machine, profile, 'node_modules', PACKAGE);
  const ourSource = `link:${currentApp(home).replaceAll('\\', '/')}`;
  const isUsersOwn = () =>
    ![undefined, ourSource].some((source) => source === valueAt(readConfig(file), DEPENDENCY));
  const listing = fileStep(context, {
    id: `plugin:${profile}`,
    title: `Harness profile ${profile}`,
    needs: APP_STEP,
    file,
    what: 'the plugin',
    add: (text) => addToList(json.set(text, DEPENDENCY, ourSource), BUNDLES, PACKAGE),
    remove: (text) =>
      valueAt(json.parse(text), DEPENDENCY) === ourSource
        ? removeFromList(json.set(text, DEPENDENCY, undefined), BUNDLES, (name) => name === PACKAGE)
        : text,
  });
  return {
    ...listing,
    async plan() {
      if (!existsSync(file))
        throw new ForemanError(
          'not_found',
          `Harness has no profile "${profile}" yet. Start it once, then run setup again.`,
        );
      if (isUsersOwn())
        return bundlesOf(machine, profile).includes(PACKAGE)
          ? { status: 'unchanged' }
          : {
              status: 'kept',
              detail: "the plugin is there but switched off; switch it on in Harness's Plugins page",
            };
      const plan = await listing.plan();
      if ('status' in plan && existsSync(link)) return plan;
      return {
        change: 'add the plugin',
        apply() {
          relink(link, currentApp(home));
          return 'apply' in plan ? plan.apply() : undefined;
        },
      };
    },
    async planUndo() {
      if (isUsersOwn())
        return { status: 'manual', detail: "You added the plugin; remove it in Harness's Plugins page." };
      const plan = await listing.planUndo();
      if ('status' in plan) return plan;
      return {
        change: plan.change,
        async apply() {
          const applied = await plan.apply();
          unlink(link);
          return applied;
        },
      };
    },
  };
}

const NO_PROFILE: Step = {
  id: 'plugin',
  title: 'Harness',
  plan: () => ({
    status: 'manual',
    detail: 'It has no profile yet. To watch tasks in its window, start it once and run setup again.',
  }),
  planUndo: () => ({ status: 'unchanged' }),
};

export const pluginSteps: StepSource = (context) => {
  const { machine, choices, everywhere, project } = context;
  if (choices.auto || project !== undefined) return [];
  const profiles = everywhere ? profileNames(machine) : (choices.profiles ?? windowProfiles(machine));
  if (profiles.length === 0 && !everywhere) return [NO_PROFILE];
  return profiles.map((profile) => pluginStep(context, profile));
};
