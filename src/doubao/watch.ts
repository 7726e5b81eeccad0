// Doubao as the panel sees it: off until the user turns it on.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFileSync } from 'atomically';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { PRIVATE_FILE, type Environment } from '../shared/home.ts';
import type { Models } from './controls.ts';
import type { Quota } from './quota.ts';
import type { Reading, StateReading } from './readings.ts';
import { doubaoSettings, type DoubaoSettings } from './settings.ts';
import { resolveTarget, type Target } from './target.ts';

// A little under the shortest interval, since a page's timer can fire early.
const FRESH_MS = 50 * SECOND;

export interface DoubaoSample {
  state: StateReading;
  quota?: Reading<Quota>;
  models?: Reading<Models>;
}

export class DoubaoWatch {
  readonly #file: string;
  /** Shared by every open page, so that a second window does not double the clicks. */
  #menus?: { at: number; read: Promise<Omit<DoubaoSample, 'state'>> };

  constructor(home: string) {
    this.#file = join(home, 'doubao.json');
  }

  settings(): DoubaoSettings {
    try {
      return doubaoSettings.parse(JSON.parse(readFileSync(this.#file, 'utf8')));
    } catch {
      // A missing or damaged file holds no consent, so Doubao is off.
      return doubaoSettings.parse({});
    }
  }

  save(settings: DoubaoSettings): void {
    const before = this.settings();
    writeFileSync(this.#file, JSON.stringify(settings), PRIVATE_FILE);
    if (settings.target !== before.target || settings.port !== before.port) this.#menus = undefined;
  }

  target(env: Environment): Target {
    const { enabled, target, port } = this.settings();
    if (!enabled) throw new ForemanError('refused', "Doubao is off. Turn it on in the panel's Doubao tab.");
    return resolveTarget({ target: target === 'work' ? target : undefined, port }, env);
  }

  /** Without `openMenus` it clicks nothing, and the quota and models are the last that were read. */
  async sample(env: Environment, openMenus: boolean): Promise<DoubaoSample> {
    const target = this.target(env);
    const readings = await import('./readings.ts');
    const state = await readings.state(target);
    if (!state.connected) return { state };
    if (openMenus && Date.now() - (this.#menus?.at ?? 0) > FRESH_MS) {
      const read = async () => ({
        quota: await readings.quota(target),
        models: await readings.models(target),
      });
      this.#menus = { at: Date.now(), read: read() };
    }
    return { state, ...(await this.#menus?.read) };
  }
}
