// The links from each client and each Harness profile to us.
import type { Finding } from '../../operations/doctor.ts';
import { messageOf } from '../../shared/errors.ts';
import { VERSION } from '../../shared/version.ts';
import { configFile, hasOurPlugin, serversIn } from '../client-config.ts';
import type { Client } from '../clients.ts';
import { asTable, sameData } from '../config/data.ts';
import { readWith } from '../config/file.ts';
import { hasProviderBlock } from '../config/provider-block.ts';
import { entryFor, isOverHttp, launchIn, SERVER_NAME } from '../entry.ts';
import { handshake } from '../handshake.ts';
import { appAt, installedApp } from '../installed.ts';
import { bundlesOf, inProfile, windowProfiles } from '../profiles.ts';
import { providerKey, readProvider } from '../provider.ts';
import { PACKAGE } from '../steps/plugin.ts';
import { predecessorSteps } from '../steps/predecessors.ts';
import { missing, ok, warn, type DoctorContext } from './findings.ts';

async function checkClient(
  { machine, home, call, command }: DoctorContext,
  client: Client,
  file: string,
): Promise<Finding> {
  const id = `client:${client.id}`;
  const setUp = command('setup', '--client', client.id, '--yes');
  const entry = serversIn(file, client)[SERVER_NAME];
  if (entry === undefined) {
    if (!hasOurPlugin(machine, client)) return warn(id, `${client.name} is not set up.`, setUp);
    return installedApp(home)
      ? ok(id, `${client.name} has the dsh-foreman plugin`)
      : warn(id, `${client.name} has the dsh-foreman plugin, but ${home} has no app for it to start.`, setUp);
  }

  if (isOverHttp(entry)) return ok(id, `${client.name}'s entry connects over HTTP, which was not tried`);

  const started = launchIn(entry);
  const answer = await handshake(
    { ...started, env: { ...call.caller.env, ...started.env } },
    machine.userHome,
  );
  if ('problem' in answer)
    return missing(id, `${client.name}'s entry in ${file} does not work: ${answer.problem}`, setUp);
  if (asTable(entry).enabled === false || asTable(entry).disabled === true)
    return warn(id, `${client.name}'s entry is switched off.`, `Switch it on in ${file}.`);
  if (answer.version !== VERSION)
    return warn(
      id,
      `${client.name} starts version ${answer.version}, and this is ${VERSION}.`,
      `Run the newer one's "setup --yes".`,
    );
  // How the server is started has just been proved, so only the settings beside it are compared.
  const asStarted = { ...started, args: started.args.slice(0, started.args.indexOf('mcp')) };
  if (client.timeLimit && !sameData(entryFor({ ...machine, env: {} }, client, asStarted, entry), entry))
    return warn(
      id,
      `${client.name}'s entry works, but its time limits or tool settings are not as setup writes them.`,
      setUp,
    );
  return ok(id, `${client.name} reaches version ${answer.version} through ${file}`);
}

/** Only user-wide entries are started: a project's file is one that a worker can write. */
export const checkClients = (context: DoctorContext): Promise<Finding[]> =>
  Promise.all(
    context.clients.flatMap((client) => {
      const file = configFile(context.machine, client);
      if (file === undefined) return [];
      const broken = (error: unknown) => missing(`client:${client.id}`, messageOf(error), `Correct ${file}.`);
      return [checkClient(context, client, file).catch(broken)];
    }),
  );

export const checkProfiles = ({ machine, command }: DoctorContext): Finding[] =>
  windowProfiles(machine).map((profile) => {
    const id = `plugin:${profile}`;
    const isListed = bundlesOf(machine, profile).includes(PACKAGE);
    const version = isListed && appAt(inProfile(machine, profile, 'node_modules', PACKAGE))?.version;
    if (version) return ok(id, `Harness's profile ${profile} has the plugin, version ${version}`);
    const message = `Harness's profile ${profile} does not load the plugin, so tasks run in a window of their own.`;
    return warn(id, message, command('setup', '--yes'));
  });

export function checkProvider({ machine, home, command }: DoctorContext): Finding[] {
  try {
    const provider = readProvider(home);
    if (!provider) return [];
    providerKey(provider);
    const lacking = provider.profiles.filter(
      (name) => !readWith(inProfile(machine, name, 'cordis.patch.yml'), hasProviderBlock),
    );
    return lacking.length === 0
      ? [ok('provider', `Provider ${provider.id} has its key in ${provider.keyFile}`)]
      : [
          missing(
            'provider',
            `Provider ${provider.id} is not in: ${lacking.join(', ')}.`,
            command('setup', '--provider', provider.id, '--yes'),
          ),
        ];
  } catch (error) {
    return [missing('provider', 'The provider cannot be used.', messageOf(error))];
  }
}

export const checkCompetitors = (context: DoctorContext): Finding[] =>
  predecessorSteps(context).map(({ id, title, target }) =>
    warn(id, `${title} competes with our tools (${target}).`, context.command('setup', '--replace', '--yes')),
  );
