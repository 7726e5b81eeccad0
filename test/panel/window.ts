// Harness's window, in real Chromium.
import { chromium } from 'playwright-core';
import { findChromium } from '../../scripts/programs.ts';

export async function launchBrowser(world) {
  const browser = await chromium.launch({ executablePath: findChromium(), env: world.env });
  world.onClose(() => browser.close());
  return browser;
}

/** Options are Playwright's. `page.errors` collects what the page throws. */
export async function openWindow(browser, url, options) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, locale: 'en-US', ...options });
  page.setDefaultTimeout(45_000);
  page.errors = [];
  page.on('pageerror', (error) => page.errors.push(error.message));
  // Harness greets a new user with a notice that covers the page.
  const greeting = page.getByRole('dialog').getByRole('button', { name: /^(Continue|继续)$/ });
  await page.addLocatorHandler(greeting, () => greeting.click());
  await page.goto(url);
  return page;
}

export const soon = { timeout: 30_000 };

export const badgeOf = (page) => page.getByRole('button', { name: /^Foreman/ });

/** Opens the panel at the run or task with this title, and returns its details. */
export async function showItem(page, title) {
  await badgeOf(page).click();
  await page.locator('.dshf-item', { hasText: title }).click();
  return page.getByRole('article', { name: title });
}

export async function showSession(page, title) {
  const details = await showItem(page, title);
  await details.getByRole('button', { name: /Open session|打开会话/ }).click();
}

/** A model step that answers only once `release` is called. */
export function heldStep(reply) {
  const { promise, resolve } = Promise.withResolvers();
  return { step: () => promise.then(() => reply), release: resolve };
}
