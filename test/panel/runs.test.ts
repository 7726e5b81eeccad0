import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openHarness } from '../support/harness.ts';
import { say, stall, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { batchRun, flaggedRun, repairedRun, shop } from './sample-runs.ts';
import { badgeOf, launchBrowser, openWindow, showItem, soon } from './window.ts';

let world, page;
beforeAll(async () => {
  world = await createWorld();
  const [harness, browser] = await Promise.all([openHarness(world), launchBrowser(world)]);
  page = await openWindow(browser, harness.url);
});
afterAll(() => world.close());

const press = (details, name) => details.getByRole('button', { name, exact: true }).click();
async function confirm(details, name) {
  await press(details, name);
  await press(details, 'Yes');
}
const textOf = (locator) => expect.poll(() => locator.innerText(), soon);
const badgeLabel = () => badgeOf(page).getAttribute('aria-label');

test('the badge and the list follow runs and tasks by push, and a run can be cancelled', async () => {
  await badgeOf(page).click();
  await page.getByText('No runs yet').waitFor();
  world.model.on('endless task', stall);
  const { run_id } = await world.json(['send', 'endless task'], { cwd: shop(world, 'endless') });
  await expect.poll(badgeLabel, soon).toBe('Foreman, 1 running');
  const details = await showItem(page, 'endless task');
  await details.getByRole('button', { name: 'Cancel' }).waitFor();

  const requests = [];
  page.on('request', (request) => request.url().includes('/dsh-foreman/') && requests.push(request.url()));
  const { id } = await world.json(['task', 'publish', 'queued work']);
  await world.json(['task', 'claim']);
  await world.cli(['task', 'status', 'need-input', '--job', id]);
  await expect.poll(badgeLabel, soon).toBe('Foreman, 1 running, 1 needs you');
  expect(requests.filter((url) => !url.endsWith('dsh_status'))).toEqual([]);

  await confirm(details, 'Cancel');
  expect((await world.json(['wait', run_id])).state).toBe('cancelled');
  await confirm(await showItem(page, 'queued work'), 'Cancel');
  await expect.poll(badgeLabel, soon).toBe('Foreman');
});

test('a run shows its diff, checks, requirements and repairs, and can be reverted and restored', async () => {
  const cwd = shop(world, 'coupons');
  await repairedRun(world, cwd, 'Apply coupons');
  const details = await showItem(page, 'Apply coupons');
  await textOf(details.locator('header').first()).toMatch(
    /Verified\s+Claude · coupons · .* tokens · 1 repair round/,
  );
  await details.getByText('src/price.js', { exact: true }).click();
  await details.getByText('+  return Math.max').waitFor();
  await details.getByText('node --test').click();
  await details.getByText(/pass 1/).waitFor();
  await textOf(details.getByRole('row', { name: /never negative/ })).toMatch(/src\/price\.js:3[^]*Met/);

  await confirm(details, 'Revert');
  await details.getByText('Reverted.').waitFor();
  expect(readFileSync(join(cwd, 'src/price.js'), 'utf8')).toContain('return sum;');
  await page.reload();
  await badgeOf(page).click();
  await press(await showItem(page, 'Apply coupons'), 'Undo the revert');
  await expect.poll(() => existsSync(join(cwd, 'docs/coupons.md')), soon).toBe(true);
});

test('a skipped test is shown as an open flag, and a batch with its tasks beneath it', async () => {
  const cwd = shop(world, 'flags');
  await flaggedRun(world, cwd, 'Make the tests pass');
  await textOf((await showItem(page, 'Make the tests pass')).getByRole('region', { name: 'Flags' })).toMatch(
    /Test disabled[^]*Open[^]*test\.skip/,
  );
  await batchRun(world, cwd, { tax: 'Add sales tax', shipping: 'Add shipping' });
  await textOf(page.getByRole('list', { name: 'Runs' })).toMatch(
    /^tax, shipping\s+Verified\s+Batch[^]*Add sales tax/,
  );
  await textOf((await showItem(page, 'tax, shipping')).getByRole('region', { name: 'Tasks' })).toMatch(
    /tax[^]*Merged/,
  );
});

test('isolated work reaches the folder when applied, and never when discarded', async () => {
  const cwd = shop(world, 'isolated');
  for (const name of ['kept', 'dropped']) {
    world.model.on(`${name} work`, write(`${name}.txt`, 'text'));
    await world.json(['run', `${name} work`, '--isolate', '--no-check', '--no-review'], { cwd });
  }
  const kept = await showItem(page, 'kept work');
  await press(kept, 'Apply');
  await kept.getByText('Applied to your folder.').waitFor();
  const dropped = await showItem(page, 'dropped work');
  await confirm(dropped, 'Discard');
  await dropped.getByText('Its copy is gone').waitFor();
  expect(['kept.txt', 'dropped.txt'].map((name) => existsSync(join(cwd, name)))).toEqual([true, false]);
});

test('markup in a task, a file or a reply is shown as text', async () => {
  const markup = '<b class="injected">粗体</b>';
  world.model.on('markup task', write('page.html', markup), say(markup));
  await world.json(['run', `markup task ${markup}`, '--no-check', '--no-review'], {
    cwd: shop(world, 'markup'),
  });
  const details = await showItem(page, 'markup task');
  await expect.poll(() => details.getByText(markup).count(), soon).toBe(3);
  expect(await page.locator('.injected').count()).toBe(0);
});

test('the keyboard alone reaches a run and comes back, in a narrow window that needs no sideways scrolling', async () => {
  await page.setViewportSize({ width: 420, height: 800 });
  await page.reload();
  await badgeOf(page).press('Enter');
  await page.locator('.dshf-item').first().waitFor();
  for (const key of ['Tab', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('article', { name: 'dropped work' }).getByText('dropped.txt').waitFor();
  expect(await page.locator('.dshf-detail').evaluate((side) => side.scrollWidth - side.clientWidth)).toBe(0);
  await page.keyboard.press('Enter');
  await textOf(page.locator('.dshf-item:focus')).toContain('markup task');
  for (const key of ['Shift+Tab', 'ArrowLeft']) await page.keyboard.press(key);
  await page.getByRole('tabpanel', { name: 'Doubao' }).waitFor();
  expect(page.errors).toEqual([]);
});

test("the panel takes its colours from Harness's theme", async () => {
  const brightness = () =>
    page.locator('.dshf-page').evaluate((panel) => Number(/\d+/.exec(getComputedStyle(panel).color)[0]));
  expect(await brightness()).toBeLessThan(64);
  await page.emulateMedia({ colorScheme: 'dark' });
  await expect.poll(brightness, soon).toBeGreaterThan(192);
});
