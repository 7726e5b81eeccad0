import { configFile, hasOurPlugin, serversIn } from '../client-config.ts';
import type { Client } from '../clients.ts';
import { valueAt } from '../config/data.ts';
import { formatOf } from '../config/format.ts';
import { entryFor, entryPath, isOverHttp, launchIn, SERVER_NAME } from '../entry.ts';
import { runsFromStableCopy } from '../installed.ts';
import { commandLine } from '../launch.ts';
import { fileStep, filesOf, type SetupContext, type Step, type StepSource } from '../step.ts';
import { APP_STEP } from './app.ts';

export const entryStepId = (client: Client): string => `client:${client.id}`;

/** Whether the entry starts our stable copy, as only one that `setup` wrote does. */
export const isOurEntry = ({ launch }: SetupContext, entry: unknown): boolean =>
  launchIn(entry).args[0] === launch.args[0];

function textToPaste({ machine, launch }: SetupContext, client: Client): string {
  const block = (entry: unknown) => JSON.stringify({ mcpServers: { [SERVER_NAME]: entry } }, null, 2);
  if (!client.http) return `Paste this into ${client.paste}:\n${block(entryFor(machine, client, launch))}`;
  const isPublic = client.http === 'public';
  const entry = {
    type: 'streamable-http',
    url: `${isPublic ? 'https://YOUR-HOST' : 'http://127.0.0.1:8790'}/mcp`,
    headers: { Authorization: 'Bearer YOUR-TOKEN' },
    timeout: 60,
  };
  const serve = `${commandLine(machine, launch, 'serve')}${isPublic ? ' behind a public HTTPS address' : ''}`;
  return `Keep ${serve} running, and paste this, with its token, into ${client.paste}:\n${block(entry)}`;
}

function entryStep(context: SetupContext, client: Client, file: string): Step {
  const { machine, home, launch, choices } = context;
  const [format, path] = [formatOf(file), entryPath(client)];
  const entryIn = (text: string) => valueAt(format.parse(text), path);
  const step = fileStep(context, {
    id: entryStepId(client),
    title: client.name,
    client: client.id,
    needs: APP_STEP,
    file,
    what: 'our entry',
    add: (text) => format.set(text, path, entryFor(machine, client, launch, entryIn(text))),
    remove: (text) =>
      text.includes(SERVER_NAME) && isOurEntry(context, entryIn(text))
        ? format.set(text, path, undefined)
        : text,
  });
  return {
    ...step,
    async plan() {
      const existing = serversIn(file, client)[SERVER_NAME];
      if (existing === undefined && hasOurPlugin(machine, client))
        return { status: 'kept', detail: 'its dsh-foreman plugin already provides the server' };
      if (isOverHttp(existing))
        return { status: 'kept', detail: 'its entry connects over HTTP; remove that to have a local one' };
      // `setup` added this plugin, and the user chose the clients then.
      if (existing === undefined && choices.auto && runsFromStableCopy(home)) return { status: 'unchanged' };
      const plan = await step.plan();
      if (!choices.auto || existing === undefined || 'status' in plan) return plan;
      const { handshake } = await import('../handshake.ts');
      const works = 'version' in (await handshake(launchIn(existing), machine.userHome));
      return works ? { status: 'kept', detail: 'the entry that is there works' } : plan;
    },
  };
}

function manualStep(context: SetupContext, client: Client): Step {
  const detail = client.user
    ? 'It has no project file; set it up without --project.'
    : textToPaste(context, client);
  return {
    id: entryStepId(client),
    title: client.name,
    client: client.id,
    plan: () => ({ status: 'manual', detail }),
    planUndo: () => ({ status: 'unchanged' }),
  };
}

export const clientSteps: StepSource = (context) =>
  context.clients.flatMap((client) => {
    const files = filesOf(context, entryStepId(client), configFile(context.machine, client, context.project));
    return files.length > 0
      ? files.map((file) => entryStep(context, client, file))
      : [manualStep(context, client)];
  });
