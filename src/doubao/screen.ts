// Seeing and clicking as a person would. The app ignores scripted clicks, so every click is a real mouse event.
import type { Page } from 'puppeteer-core';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { SELECTORS } from './anchors.ts';
import { until } from './until.ts';

const APPEAR_MS = 5 * SECOND;

export interface Seen {
  text: string;
  x: number;
  y: number;
}

/** The visible elements that match, outermost first. */
export const see = (page: Page, selector: string): Promise<Seen[]> =>
  page.evaluate(
    (query) =>
      [...document.querySelectorAll<HTMLElement>(query)].flatMap((element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        if (width === 0 || height === 0 || !element.checkVisibility({ visibilityProperty: true })) return [];
        return [{ text: (element.innerText ?? '').trim(), x: x + width / 2, y: y + height / 2 }];
      }),
    selector,
  );

export const inside = (selector: string): string => `:is(${selector}) *`;

/** Clicks the innermost match once it has stopped moving, since menus slide into place. */
export async function press(page: Page, what: string, selector: string, words = /(?:)/): Promise<Seen> {
  let before: Seen | undefined;
  const settled = await until(
    async () => {
      const now = (await see(page, selector)).findLast(({ text }) => words.test(text));
      const still = now?.x === before?.x && now?.y === before?.y;
      before = now;
      return still && now;
    },
    { timeoutMs: APPEAR_MS },
  );
  if (!settled) {
    throw new ForemanError(
      'unavailable',
      `Doubao does not show ${what}. It may be loading, or its page has changed.`,
    );
  }
  await page.mouse.click(settled.x, settled.y);
  return settled;
}

/** What `read` makes of the open popups' text, as soon as it makes something of it. */
export const readPopups = <T>(
  page: Page,
  read: (text: string) => T | false | undefined,
): Promise<T | undefined> =>
  until(async () => read((await see(page, SELECTORS.popup)).map(({ text }) => text).join('\n')), {
    timeoutMs: APPEAR_MS,
  });

const popupCount = async (page: Page): Promise<number> => (await see(page, SELECTORS.popup)).length;

async function closePopups(page: Page): Promise<void> {
  for (let presses = 0; presses < 4; presses++) {
    const open = await popupCount(page);
    if (open === 0) return;
    await page.keyboard.press('Escape');
    await until(async () => (await popupCount(page)) < open, { timeoutMs: SECOND });
  }
  if ((await popupCount(page)) > 0) {
    throw new ForemanError(
      'conflict',
      'A menu that we opened in Doubao would not close. Close it in the app.',
    );
  }
}

/** Runs work that opens menus, then closes them and gives the focus back. A menu that the user opened is left alone. */
export async function withMenus<T>(page: Page, work: () => Promise<T>): Promise<T> {
  if ((await popupCount(page)) > 0) {
    throw new ForemanError('conflict', 'A menu or dialog is open in Doubao. Close it and try again.');
  }
  const focused = await page.evaluateHandle(() => document.activeElement ?? document.body);
  try {
    return await work();
  } finally {
    await closePopups(page);
    await focused.evaluate(
      (element) => element instanceof HTMLElement && element.focus({ preventScroll: true }),
    );
  }
}
