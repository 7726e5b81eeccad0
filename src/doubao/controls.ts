// The controls around the composer: mode, model and the context ring.
import type { Page } from 'puppeteer-core';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { SELECTORS, WORDS } from './anchors.ts';
import {
  modeOf,
  parseContextDialog,
  parseModelRows,
  ringPercent,
  type ContextUsage,
  type Mode,
} from './figures.ts';
import { inside, press, readPopups, see, withMenus } from './screen.ts';
import type { AppId } from './target.ts';
import { until } from './until.ts';

const CAPABILITY = { work: 'yes', chat: 'no', unknown: 'unknown' } as const;

export interface State {
  mode: Mode;
  modeRaw: string | null;
  /** Whether Doubao has a shell and connectors, which it needs to take a task from the queue or report on it. */
  capability: (typeof CAPABILITY)[Mode];
  model: string | null;
  modelLevel: string | null;
  /** The context ring, which only an open conversation has. */
  usage: { percent: number } | null;
}

export const UNREAD_STATE: State = {
  mode: 'unknown',
  modeRaw: null,
  capability: 'unknown',
  model: null,
  modelLevel: null,
  usage: null,
};

const textAt = async (page: Page, selector: string): Promise<string | null> =>
  (await see(page, selector))[0]?.text || null;

const ringGradient = (page: Page): Promise<string | undefined> =>
  page.$$eval(`${SELECTORS.contextRing}, ${inside(SELECTORS.contextRing)}`, (elements) =>
    elements
      .map((element) => getComputedStyle(element).backgroundImage)
      .find((image) => image.includes('conic-gradient')),
  );

/** Clicks nothing. */
export async function readState(page: Page, app: AppId): Promise<State> {
  const modeRaw = await textAt(page, SELECTORS.mode);
  // Doubao Work has one mode, so a page that has loaded is in it.
  const mode =
    app === 'work' && (await see(page, SELECTORS.composer)).length > 0 ? 'work' : modeOf(modeRaw ?? '');
  const label = await textAt(page, SELECTORS.model);
  const modelLevel = await textAt(page, `${SELECTORS.model} ${SELECTORS.modelLevel}`);
  const model = modelLevel && label?.endsWith(modelLevel) ? label.slice(0, -modelLevel.length).trim() : label;
  const percent = ringPercent((await ringGradient(page)) ?? '');
  return {
    mode,
    modeRaw,
    capability: CAPABILITY[mode],
    model,
    modelLevel,
    usage: percent === null ? null : { percent },
  };
}

export interface ModeSwitch {
  changed: boolean;
  modeBefore: Mode;
  modeAfter: Mode;
  option?: string;
}

export async function switchMode(page: Page, app: AppId, wanted: 'chat' | 'work'): Promise<ModeSwitch> {
  const current = async (): Promise<Mode> => (await readState(page, app)).mode;
  const modeBefore = await current();
  if (modeBefore === wanted) return { changed: false, modeBefore, modeAfter: wanted };
  if (app === 'work' && wanted === 'chat')
    throw new ForemanError('conflict', 'Doubao Work has no chat mode.');
  const option = await withMenus(page, async () => {
    await press(page, 'its mode control', SELECTORS.mode);
    const row = await press(
      page,
      `a menu row for ${wanted} mode`,
      inside(SELECTORS.popup),
      WORDS.modeRows[wanted],
    );
    await until(async () => (await current()) === wanted, { timeoutMs: 5 * SECOND });
    return row.text;
  });
  const modeAfter = await current();
  if (modeAfter === wanted) return { changed: true, modeBefore, modeAfter, option };
  throw new ForemanError(
    'unavailable',
    `"${option}" was clicked, but the mode reads ${modeAfter}. Switch it in the app.`,
  );
}

export interface Models {
  current: string | null;
  items: { name: string; note: string | null; current: boolean }[];
}

export async function readModels(page: Page, app: AppId): Promise<Models> {
  const rows = await withMenus(page, async () => {
    await press(page, 'its model control', SELECTORS.model);
    let before = 0;
    // Rows can arrive one by one, so the list counts once it has stopped growing.
    return until(
      async () => {
        const now = parseModelRows((await see(page, inside(SELECTORS.popup))).map(({ text }) => text));
        const complete = now.length > 0 && now.length === before;
        before = now.length;
        return complete && now;
      },
      { timeoutMs: 5 * SECOND, everyMs: 250 },
    );
  });
  if (!rows)
    throw new ForemanError(
      'unavailable',
      "Doubao's model menu listed no models. Try again once it has loaded.",
    );
  const { model } = await readState(page, app);
  return { current: model, items: rows.map((row) => ({ ...row, current: row.name === model })) };
}

export async function readContextUsage(page: Page): Promise<ContextUsage> {
  const usage = await withMenus(page, async () => {
    await press(page, 'the context ring, which only an open conversation has', SELECTORS.contextRing);
    return readPopups(page, parseContextDialog);
  });
  if (!usage) throw new ForemanError('unavailable', "Doubao's context dialog showed no figures. Try again.");
  return usage;
}
