// The panel's Status and Doubao tabs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStandIn } from '../doubao/stand-in.ts';
import { openHarness } from '../support/harness.ts';
import { writeFiles } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';
import { badgeOf, launchBrowser, openWindow, soon } from './window.ts';

let world, app, page, panel;
beforeAll(async () => {
  world = await createWorld();
  writeFiles(world.home, { '.codex/config.toml': '', '.cursor/mcp.json': '{}' });
  app = await startStandIn(world);
  const [harness, browser] = await Promise.all([
    openHarness(world, { env: { ...app.env, DSH_FOREMAN_AUTO_REGISTER: '1' } }),
    launchBrowser(world),
  ]);
  page = await openWindow(browser, harness.url);
  panel = page.getByRole('tabpanel');
  await badgeOf(page).click();
});
afterAll(() => world.close());

const openTab = (name) => page.getByRole('tab', { name }).click();
const row = (text) => panel.getByRole('listitem').filter({ hasText: text }).first();
const config = (path) => readFileSync(join(world.home, path), 'utf8');

test('the window says what the plugin registered, once', async () => {
  await page.getByText('has registered with Codex').waitFor();
  await page.getByRole('button', { name: 'Got it' }).click();
  expect(await page.locator('.dshf-notice').count()).toBe(0);
});

test('Doubao is not clicked until it is turned on, and then shows its job, mode, model and quota', async () => {
  await app.reset({ mode: '对话', quota: '标准套餐\n当前时段\n已用 80%\n近 7 天\n已用 95%' });
  await openTab('Doubao');
  const refusal = await page.evaluate(async () => {
    const response = await fetch('dsh-foreman/panel_doubao_sample', {
      method: 'POST',
      body: '{"open_menus":true}',
    });
    return response.status;
  });
  expect(refusal).toBe(403);
  await panel.getByRole('button', { name: 'Turn on' }).click();
  await page.mouse.move(0, 0);
  await panel.getByText('Chat mode · 豆包 2.1 Lite').waitFor();
  expect((await app.observe()).clicks).toBe(0);

  await panel.getByRole('combobox', { name: /Read quota/ }).selectOption('Every 5 minutes');
  const toneOf = (name) => panel.getByRole('progressbar', { name }).getAttribute('data-tone');
  expect([await toneOf('5 hours'), await toneOf('7 days')]).toEqual(['warn', 'bad']);
  await panel.getByRole('button', { name: 'Switch to work' }).click();
  await panel.getByText('Work mode · 豆包 2.1 Lite · 即将下线').waitFor();

  await world.cli(['task', 'status', 'start', '--job', 'job-1']);
  await world.cli(['task', 'status', 'progress', '--job', 'job-1', '--percent', '40']);
  await panel.getByText('In progress 40%').waitFor();
  await panel.getByRole('button', { name: 'Turn off' }).click();
  await expect.poll(() => page.locator('.dshf-doubao').count(), soon).toBe(0);
});

test('the status page shows usage, clients and findings, and a choice changes only what it names', async () => {
  await world.cli(['run', 'use some tokens', '--no-review'], { cwd: world.project({ 'a.txt': 'a' }) });
  await openTab('Status');
  await panel.getByRole('listitem', { name: /: 510 tokens$/ }).waitFor();
  await row('Codex').getByText('Registered').waitFor();

  const before = config('.codex/config.toml');
  await row('Pre-approval').getByRole('button', { name: 'Turn on' }).click();
  await row('Pre-approval').getByRole('button', { name: 'Turn off' }).waitFor();
  expect(config('.codex/config.toml')).not.toBe(before);
  expect(config('.cursor/mcp.json')).toBe('{}');

  await row('Helpers').getByRole('button', { name: 'Turn on' }).click();
  await row('Helpers').getByRole('button', { name: 'Turn off' }).waitFor();

  await row('Cursor').getByRole('button', { name: 'Register' }).click();
  await row('Cursor').getByText('Registered').waitFor();
  await panel.getByRole('region', { name: 'Health' }).getByText(/^Node/).first().waitFor();
});

test('a stopped daemon can be started from the panel', async () => {
  await openTab('Runs');
  await world.cli(['daemon', 'stop']);
  await panel.getByRole('button', { name: 'Start it' }).click();
  await panel.getByRole('button', { name: /use some tokens/ }).waitFor();
});

test('uninstall asks first, then removes our entries', async () => {
  await openTab('Status');
  await panel.getByRole('button', { name: 'Uninstall' }).click();
  expect(config('.cursor/mcp.json')).toContain('dsh-foreman');
  await panel.getByRole('button', { name: 'Yes' }).click();
  await panel.getByText('Uninstalled.').waitFor();
  expect(config('.cursor/mcp.json') + config('.codex/config.toml')).not.toContain('dsh-foreman');
  expect(page.errors).toEqual([]);
});
