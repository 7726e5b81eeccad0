import { ForemanError } from '../shared/errors.ts';
import type { Environment } from '../shared/home.ts';
import type { Catalog, ModelChoice, ModelInfo } from './host.ts';

const ACCOUNT_PROVIDER = 'deepseek-account';

const loose = (name: string) =>
  name
    .toLowerCase()
    .replaceAll(/[\s_-]/g, '')
    .replace(/^deepseek/, '');
const choices = (models: ModelInfo[]) =>
  models.map(({ provider, model }) => `${provider}/${model}`).join(', ');

/** A whole name wins over part of one: `flash` is `deepseek-flash` even beside `deepseek-flash-lite`. */
function matchModel(models: ModelInfo[], wanted: string): ModelInfo {
  const namesOf = ({ provider, model, name }: ModelInfo) =>
    [model, name].flatMap((text) => [
      loose(text),
      `${loose(provider)}/${loose(text)}`,
      loose(`${provider}/${text}`),
    ]);
  const key = loose(wanted);
  const whole = models.filter((info) => namesOf(info).includes(key));
  const found =
    whole.length > 0
      ? whole
      : models.filter(({ model, name }) => [model, name].some((text) => loose(text).includes(key)));
  if (found.length === 1 && found[0]) return found[0];
  const problem = found.length === 0 ? 'matches no model' : 'matches several models';
  throw new ForemanError(
    'invalid_input',
    `"${wanted}" ${problem}. Choose one of: ${choices(found.length > 0 ? found : models)}.`,
  );
}

function matchEffort({ model, reasoning_efforts: efforts = [] }: ModelInfo, wanted: string): string {
  const effort = efforts.find((name) => loose(name) === loose(wanted));
  if (effort) return effort;
  const advice = efforts.length > 0 ? `Choose one of: ${efforts.join(', ')}.` : 'Leave it out.';
  throw new ForemanError('invalid_input', `${model} has no reasoning effort "${wanted}". ${advice}`);
}

export interface ModelWish {
  model?: string;
  effort?: string;
}

/** The model that a run will use, given the one that its session would use anyway. Throws if there can be none. */
export function chooseModel(
  catalog: Catalog,
  current: ModelChoice,
  wish: ModelWish,
  env: Environment,
): ModelChoice {
  const models = catalog.models.filter(
    ({ provider }) => provider !== ACCOUNT_PROVIDER || env.DSH_FOREMAN_ACCOUNT !== '0',
  );
  const [anyModel] = models;
  if (!anyModel) {
    const cause = catalog.failures?.map(({ provider, message }) => ` ${provider}: ${message}`).join('') ?? '';
    throw new ForemanError(
      'unavailable',
      `Harness has no API key and is not signed in. Set DEEPSEEK_API_KEY, or sign in or save a key in Harness.${cause}`,
    );
  }
  const ofProvider = models.filter(({ provider }) => provider === current.provider);
  if (wish.model === undefined && wish.effort === undefined && ofProvider.length > 0) return current;
  // The default provider needs a key. Someone who is only signed in has the same models under the account.
  const usable = ofProvider.length > 0 ? ofProvider : models;
  const info =
    wish.model === undefined
      ? (usable.find(({ model }) => model === current.model) ?? usable[0] ?? anyModel)
      : matchModel(models, wish.model);
  const effort = wish.effort === undefined ? undefined : matchEffort(info, wish.effort);
  return { provider: info.provider, model: info.model, reasoning_effort: effort };
}
