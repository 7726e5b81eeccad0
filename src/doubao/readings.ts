// What the commands and the panel ask of the app. A failure is a value here: a closed Doubao is an ordinary state.
import type { Page } from 'puppeteer-core';
import { messageOf } from '../shared/errors.ts';
import { inTurn, withPage } from './connection.ts';
import { readContextUsage, readModels, readState, switchMode, UNREAD_STATE, type State } from './controls.ts';
import { readAccount, readQuota } from './quota.ts';
import type { Target } from './target.ts';

export type Reading<T> = { at: number } & ((T & { ok: true }) | { ok: false; error: string });
export type StateReading = State & { connected: boolean; at: number; error?: string };

async function throughMenus<T extends object>(
  target: Target,
  read: (page: Page) => Promise<T>,
): Promise<Reading<T>> {
  try {
    return { ok: true, ...(await inTurn(target, () => withPage(target, read))), at: Date.now() };
  } catch (error) {
    return { ok: false, error: messageOf(error), at: Date.now() };
  }
}

export async function state(target: Target): Promise<StateReading> {
  try {
    return {
      connected: true,
      ...(await withPage(target, (page) => readState(page, target.app))),
      at: Date.now(),
    };
  } catch (error) {
    return { connected: false, ...UNREAD_STATE, at: Date.now(), error: messageOf(error) };
  }
}

export const mode = (target: Target, wanted: 'chat' | 'work') =>
  throughMenus(target, async (page) => ({ ...(await switchMode(page, target.app, wanted)), target: wanted }));
export const models = (target: Target) => throughMenus(target, (page) => readModels(page, target.app));
export const quota = (target: Target, trace: (step: string) => void = () => {}) =>
  throughMenus(target, (page) => readQuota(page, target.app, trace));
export const contextUsage = (target: Target) => throughMenus(target, readContextUsage);
export const account = (target: Target) => throughMenus(target, readAccount);
