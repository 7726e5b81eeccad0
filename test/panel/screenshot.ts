// Takes docs/panel.png: `npm run build && node test/panel/screenshot.ts`. The runs are real; the model is scripted.
import { join } from 'node:path';
import { root } from '../../scripts/shell.mjs';
import { openHarness } from '../support/harness.ts';
import { call } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { batchRun, flaggedRun, repairedRun, shop } from './sample-runs.ts';
import { launchBrowser, openWindow, showItem } from './window.ts';

const world = await createWorld();
try {
  const [harness, browser] = await Promise.all([openHarness(world), launchBrowser(world)]);
  const cwd = shop(world, 'shop');
  await batchRun(world, cwd, { tax: 'Add sales tax by region', shipping: 'Add flat-rate shipping' });
  await flaggedRun(world, shop(world, 'checkout'), 'Make the checkout tests pass');
  await repairedRun(world, cwd, 'Apply coupons to the cart total');
  const { id } = await world.json(['task', 'publish', 'Translate the checkout page', '--source', 'script']);
  await world.json(['task', 'claim']);
  await world.json(['task', 'status', 'progress', '--job', id, '--percent', '60']);
  world.model.on(
    'Round prices',
    call('ask_user_question', { questions: [{ id: 'rounding', question: 'Half up?' }] }),
  );
  await world.json(['run', 'Round prices to whole cents'], { cwd, env: { DSH_FOREMAN_SENDER: 'claude' } });

  const page = await openWindow(browser, harness.url, {
    viewport: { width: 1320, height: 800 },
    deviceScaleFactor: 1.5,
  });
  const details = await showItem(page, 'Apply coupons');
  await details.locator('summary', { hasText: 'docs/coupons.md' }).click();
  await details.locator('summary', { hasText: 'src/price.js' }).click();
  await details.getByText('-  return sum;').waitFor();
  await page.mouse.move(460, 780);
  await page.screenshot({ path: join(root, 'docs', 'panel.png'), animations: 'disabled' });
} finally {
  await world.close();
}
