// An Anthropic- or OpenAI-compatible provider for Harness. We keep where its key is, never the key.
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { z } from 'zod';
import { PROVIDER_APIS, profileName, type SetupChoices } from '../operations/setup.ts';
import { decodeText } from '../shared/decode.ts';
import { ForemanError } from '../shared/errors.ts';
import { readSettingsFile } from '../shared/settings-file.ts';
import { expandHome, inUserHome, type Machine } from './machine.ts';

/** Harness reads the key from this variable. Its name ends in KEY, so Harness hides it from the worker's commands. */
export const KEY_VARIABLE = 'DSH_FOREMAN_PROVIDER_KEY';

const variable = z.string().regex(/^[A-Za-z_]\w*$/, 'is not the name of a variable');
const MISSING = { error: 'is missing' };

const providerSettings = z.object({
  id: z.string(MISSING).regex(/^[\w.-]+$/, 'may hold only letters, digits, dots, dashes and underscores'),
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http or https address' })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'must not hold a password'),
  api: z.enum(PROVIDER_APIS, `must be one of ${PROVIDER_APIS.join(', ')}`).default('anthropic-messages'),
  keyFile: z.string(MISSING),
  keyVariable: variable.default('ANTHROPIC_AUTH_TOKEN'),
  /** The first is the default. */
  models: z.array(z.string(), MISSING).min(1, 'is missing'),
  profiles: z.array(profileName).default(['web', 'acp', 'headless']),
  passEnv: z.array(variable).default([]),
});
export type Provider = z.infer<typeof providerSettings>;
type Draft = { [Setting in keyof Provider]?: unknown };

/** Each setting's flag, and its name in a dsh-claude-bridge config. */
const SPELLINGS: Record<string, [flag: string, bridge: string]> = {
  id: ['--provider', 'PROVIDER_ID'],
  url: ['--provider-url', 'PROVIDER_BASE_URL'],
  api: ['--provider-api', 'PROVIDER_API'],
  keyFile: ['--key-file', 'PROVIDER_KEY_FILE'],
  keyVariable: ['--key-var', 'PROVIDER_KEY_VAR'],
  models: ['--model', 'MODELS'],
  profiles: ['--profile', 'PROFILES'],
  passEnv: ['--pass-env', 'PASS_ENV'],
};
const LISTS = ['models', 'profiles', 'passEnv'];

export const providerFile = (home: string): string => join(home, 'provider.json');

export const readProvider = (home: string): Provider | undefined =>
  existsSync(providerFile(home)) ? readSettingsFile(providerFile(home), providerSettings) : undefined;

function readEnvFile(file: string): NodeJS.Dict<string> {
  if (!existsSync(file))
    throw new ForemanError('not_found', `There is no file ${file}. Create it, or name another.`);
  return parseEnv(decodeText(readFileSync(file), file));
}

export function providerKey({ keyFile, keyVariable }: Provider): string {
  const key = readEnvFile(keyFile)[keyVariable];
  if (key) return key;
  throw new ForemanError(
    'unavailable',
    `${keyFile} does not set ${keyVariable}. Add the line ${keyVariable}=<your key>.`,
  );
}

/** What a Harness that we start on this profile needs for the configured provider, if the profile has one. */
export function providerEnvironment(home: string, profile: string): Record<string, string> {
  const provider = readProvider(home);
  return provider?.profiles.includes(profile) ? { [KEY_VARIABLE]: providerKey(provider) } : {};
}

export const bridgeConfigFile = (machine: Machine): string =>
  machine.env.DSH_BRIDGE_CONFIG || inUserHome(machine, '.config/dsh-claude-bridge/config');

function bridgeSettings(file: string): Draft {
  const values = readEnvFile(file);
  const settings = Object.entries(SPELLINGS).map(([setting, [, name]]) => {
    const value = values[name]?.trim() || undefined;
    return [setting, LISTS.includes(setting) ? value?.split(/\s+/) : value];
  });
  return Object.fromEntries(settings);
}

const defined = (draft: Draft): Draft =>
  Object.fromEntries(Object.entries(draft).filter(([, value]) => value !== undefined));

/** The provider that these choices ask for, on top of the saved one; undefined if they name none of its settings. */
export function chosenProvider(machine: Machine, home: string, choices: SetupChoices): Provider | undefined {
  const flags = defined({
    id: choices.provider,
    url: choices.provider_url,
    api: choices.provider_api,
    keyFile: choices.key_file,
    keyVariable: choices.key_var,
    models: choices.models,
    passEnv: choices.pass_env,
  });
  if (!choices.from_bridge && Object.keys(flags).length === 0) return undefined;
  const bridge = choices.from_bridge ? defined(bridgeSettings(bridgeConfigFile(machine))) : {};
  const draft = { ...readProvider(home), ...bridge, ...flags, ...defined({ profiles: choices.profiles }) };
  const { data, error } = providerSettings.safeParse(draft);
  if (data) return { ...data, keyFile: resolve(expandHome(machine, data.keyFile)) };
  const problems = error.issues.map(({ path, message }) => {
    const [flag, name] = SPELLINGS[String(path[0])] ?? [];
    return `${choices.from_bridge ? `${name} (or ${flag})` : flag} ${message}`;
  });
  const source = choices.from_bridge ? ` in ${bridgeConfigFile(machine)}` : '';
  throw new ForemanError('invalid_input', `The provider${source} cannot be used: ${problems.join('; ')}.`);
}
