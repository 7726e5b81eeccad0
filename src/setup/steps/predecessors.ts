// The tools that we replace offer the model tools of the same names, so it would pick between us at random.
import { configFile, serversIn } from '../client-config.ts';
import { serversPath, type Client } from '../clients.ts';
import { planOneWayEdit } from '../config/edit.ts';
import { formatOf } from '../config/format.ts';
import { removeFromList } from '../config/json.ts';
import { launchIn } from '../entry.ts';
import { BUNDLES, bundlesOf, inProfile, profileNames } from '../profiles.ts';
import type { SetupContext, Step, StepSource } from '../step.ts';
import { entryStepId } from './clients.ts';

/** An entry's name, and what its command must look like where the name alone could be anyone's. */
const ENTRIES: Record<string, RegExp> = {
  'dsh-baton': /(?:)/,
  'dsh-bridge': /dsh-(?:baton|bridge)/,
  dsh: /mcp-connector|dsh-ai-bridge/,
  'dsh-channel': /dsh-claude-channel/,
};

/** It registers its server again at each start of Harness. */
const BATON_PLUGIN = 'dsh-baton-host';

function competingEntries(file: string, client: Client): string[] {
  try {
    const commandOf = (entry: unknown) => [launchIn(entry).command, ...launchIn(entry).args].join(' ');
    const servers = serversIn(file, client);
    return Object.entries(ENTRIES).flatMap(([name, looks]) =>
      name in servers && looks.test(commandOf(servers[name])) ? [name] : [],
    );
  } catch {
    // The client's own step names a broken file.
    return [];
  }
}

const removal = (
  { home, choices }: SetupContext,
  step: Pick<Step, 'id' | 'title' | 'client' | 'needs'> & { target: string },
  change: string,
  edit: (text: string) => string,
): Step => ({
  ...step,
  choice: {
    field: 'replace',
    wanted: choices.replace,
    question: 'Remove the older bridges that compete with ours',
  },
  plan: () => planOneWayEdit(home, step.target, change, edit),
  planUndo: () => ({ status: 'unchanged' }),
});

function entryRemovals(context: SetupContext, client: Client): Step[] {
  const target = configFile(context.machine, client, context.project);
  if (target === undefined) return [];
  return competingEntries(target, client).map((name) =>
    removal(
      context,
      {
        id: `replace:${client.id}:${name}`,
        title: `${client.name}: ${name}`,
        client: client.id,
        needs: entryStepId(client),
        target,
      },
      `remove the competing entry "${name}"`,
      (text) => formatOf(target).set(text, [...serversPath(client), name], undefined),
    ),
  );
}

function pluginRemovals(context: SetupContext): Step[] {
  const { machine, project } = context;
  if (project !== undefined) return [];
  return profileNames(machine)
    .filter((profile) => bundlesOf(machine, profile).includes(BATON_PLUGIN))
    .map((profile) =>
      removal(
        context,
        {
          id: `replace:profile:${profile}`,
          title: `Harness profile ${profile}: ${BATON_PLUGIN}`,
          target: inProfile(machine, profile, 'package.json'),
        },
        `switch off the competing plugin "${BATON_PLUGIN}"`,
        (text) => removeFromList(text, BUNDLES, (name) => name === BATON_PLUGIN),
      ),
    );
}

export const predecessorSteps: StepSource = (context) => [
  ...context.clients.flatMap((client) => entryRemovals(context, client)),
  ...pluginRemovals(context),
];
