// Harness's profiles: a folder each, whose package.json lists the bundles that it loads.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { harnessHome } from '../shared/home.ts';
import { readConfig } from './client-config.ts';
import { stringsIn, valueAt } from './config/data.ts';
import type { Machine } from './machine.ts';

export const BUNDLES = ['dsh', 'profile', 'bundles'];

const profilesFolder = (machine: Machine): string => join(harnessHome(machine.env), 'profiles');

export const inProfile = (machine: Machine, profile: string, ...parts: string[]): string =>
  join(profilesFolder(machine), profile, ...parts);

export function profileNames(machine: Machine): string[] {
  const names = existsSync(profilesFolder(machine)) ? readdirSync(profilesFolder(machine)) : [];
  return names.filter((name) => existsSync(inProfile(machine, name, 'package.json')));
}

export function bundlesOf(machine: Machine, profile: string): string[] {
  try {
    return stringsIn(valueAt(readConfig(inProfile(machine, profile, 'package.json')), BUNDLES));
  } catch {
    // A broken profile loads nothing. It is named by the step that has to edit it.
    return [];
  }
}

/** The profiles in which a delegated task can be watched. */
export const windowProfiles = (machine: Machine): string[] =>
  profileNames(machine).filter(
    (name) =>
      name === 'web' || name === 'desktop' || bundlesOf(machine, name).includes('@deepseek-ai/dsh-web-app'),
  );
