import { offerSuccessor } from '../operations/installation.ts';
import type { LocalContext } from '../operations/operation.ts';
import type { ClientState, Row, SetupChoices, SetupReport } from '../operations/setup.ts';
import { configFile, hasOurPlugin, isInstalled, serversIn } from './client-config.ts';
import { CLIENTS, type Client } from './clients.ts';
import { setupContext } from './context.ts';
import { setDeclined } from './declined.ts';
import { SERVER_NAME } from './entry.ts';
import { commandLine } from './launch.ts';
import { carryOut, planStep, type PlannedStep } from './plan.ts';
import type { SetupContext, Step } from './step.ts';
import { APP_STEP } from './steps/app.ts';
import { stepsFor } from './steps/index.ts';

const canAsk = ({ caller }: LocalContext, { yes, dry_run }: SetupChoices): boolean =>
  !yes && !dry_run && caller.face === 'cli' && process.stdin.isTTY && process.stderr.isTTY;

/** Carries out a plan if the user has agreed to it, by flag or at the terminal. */
export async function withConsent(
  call: LocalContext,
  choices: SetupChoices,
  planned: PlannedStep[],
): Promise<Pick<SetupReport, 'ok' | 'mode' | 'steps'>> {
  const report = (mode: SetupReport['mode'], steps: Row[]) => ({
    ok: mode !== 'unconfirmed' && steps.every(({ status }) => status !== 'failed'),
    mode,
    steps,
  });
  const rows = planned.map(({ row }) => row);
  if (choices.dry_run) return report('dry_run', rows);
  if (!choices.yes && rows.some(({ status }) => status === 'planned')) {
    if (!canAsk(call, choices)) return report('unconfirmed', rows);
    await (await import('./prompts.ts')).confirmPlan(rows);
  }
  return report('applied', await carryOut(planned));
}

function clientState({ machine, project }: SetupContext, client: Client): ClientState {
  const file = configFile(machine, client, project);
  const state = { id: client.id, name: client.name, file, installed: isInstalled(machine, client) };
  try {
    const hasEntry = file !== undefined && SERVER_NAME in serversIn(file, client);
    return { ...state, registered: hasEntry || hasOurPlugin(machine, client) };
  } catch {
    // The client's own step names a broken file.
    return { ...state, registered: false };
  }
}

const isUndecided = ({ choice }: Step): boolean => choice !== undefined && choice.wanted === undefined;

/** The optional steps that are not in place and that the user has not ruled on. */
async function openOffers(context: SetupContext): Promise<PlannedStep[]> {
  const offers = stepsFor(context).filter((step) => isUndecided(step) && step.choice?.question);
  const planned = await Promise.all(offers.map((step) => planStep(step)));
  return planned.filter(({ row }) => row.status === 'planned');
}

async function askForChoices(context: SetupContext): Promise<SetupChoices> {
  const { askChoices } = await import('./prompts.ts');
  const questions = new Map<string, string>();
  for (const { step } of await openOffers(context))
    if (step.choice?.question) questions.set(step.choice.field, step.choice.question);
  const ticked = await askChoices(questions);
  return { ...context.choices, ...Object.fromEntries(ticked.map((field) => [field, true])) };
}

export async function runSetup(input: SetupChoices, call: LocalContext): Promise<SetupReport> {
  let context = setupContext(call, input);
  const command = commandLine(context.machine, context.launch);
  if (input.list) {
    const planned = await Promise.all(stepsFor(context).map((step) => planStep(step)));
    const clients = CLIENTS.map((client) => clientState(context, client));
    return { ok: true, mode: 'list', steps: planned.map(({ row }) => row), clients, command };
  }

  if (canAsk(call, input)) context = { ...context, choices: await askForChoices(context) };
  const steps = stepsFor(context).filter((step) => !isUndecided(step));
  const planned = await Promise.all(steps.map((step) => planStep(step, step.choice?.wanted === false)));
  const result = await withConsent(call, input, planned);
  if (result.mode === 'applied') {
    setDeclined(context.home, context.clients, false);
    if (result.steps.some(({ id, status }) => id === APP_STEP && status === 'done'))
      await call.call(offerSuccessor, {});
  }
  const offers = [...new Set((await openOffers(context)).flatMap(({ row }) => row.choice ?? []))];
  return { ...result, offers, command };
}
