import { existsSync } from 'node:fs';
import { addProviderBlock, removeProviderBlock } from '../config/provider-block.ts';
import { inProfile, profileNames } from '../profiles.ts';
import { bridgeConfigFile, chosenProvider, providerFile, providerKey, readProvider } from '../provider.ts';
import { fileStep, type Step, type StepSource } from '../step.ts';

const SETTINGS_STEP = 'provider';

export const providerSteps: StepSource = (context) => {
  const { machine, home, choices } = context;
  const isRemoval = choices.provider === 'none';
  const chosen = isRemoval ? undefined : chosenProvider(machine, home, choices);
  const saved = readProvider(home);
  const provider = chosen ?? saved;
  // Refuse now what would otherwise stop Harness at its next start.
  if (chosen) providerKey(chosen);

  const isOffered = !provider && existsSync(bridgeConfigFile(machine));
  const choice = (wanted: boolean | undefined): Step['choice'] => ({
    field: 'from_bridge',
    wanted: isRemoval ? false : wanted,
    question: isOffered ? "Take over dsh-claude-bridge's provider settings" : undefined,
  });
  const settings = fileStep(context, {
    id: SETTINGS_STEP,
    title: 'Provider',
    file: providerFile(home),
    what: "the provider's settings",
    choice: choice(chosen && true),
    add: () => `${JSON.stringify(provider ?? {}, null, 2)}\n`,
    remove: () => '',
  });
  const profiles = new Set([
    ...(provider?.profiles ?? []),
    ...(saved?.profiles ?? []),
    ...(context.everywhere ? profileNames(machine) : []),
  ]);
  const blocks = [...profiles].map((profile) =>
    fileStep(context, {
      id: `provider:${profile}`,
      title: `Harness profile ${profile}: provider`,
      needs: SETTINGS_STEP,
      file: inProfile(machine, profile, 'cordis.patch.yml'),
      what: 'the provider block',
      choice: choice(chosen?.profiles.includes(profile)),
      add: (text) => (provider ? addProviderBlock(text, provider, profile) : text),
      remove: removeProviderBlock,
    }),
  );
  return [settings, ...blocks];
};
