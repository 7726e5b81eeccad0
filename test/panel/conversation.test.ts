// A delegated task as the person at Harness's window meets it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openHarness } from '../support/harness.ts';
import { connectMcp, runIdIn } from '../support/mcp.ts';
import { call, say, shell } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { heldStep, launchBrowser, openWindow, showSession, soon } from './window.ts';

let world, harness, browser, page, cwd, claude;
beforeAll(async () => {
  world = await createWorld();
  cwd = world.project({ 'a.txt': 'a' });
  [harness, browser] = await Promise.all([openHarness(world), launchBrowser(world)]);
  page = await openWindow(browser, harness.url);
  claude = await connectMcp(world, { cwd, name: 'claude-code' });
});
afterAll(() => world.close());

const send = (...args) => world.json(['send', ...args, '--no-review'], { cwd });
const wait = (id, ...args) => world.json(['wait', id, ...args], { cwd });
const labelsIn = (window) => () => window.locator('.dshf-sender').allTextContents();
const askColour = call('ask_user_question', {
  questions: [{ id: 'colour', question: 'Which colour?', options: [{ label: 'Red' }, { label: 'Blue' }] }],
});
const repeatAnswer = ({ last }) => say(`Heard ${last}`);

test('a delegated task appears in the open window while it runs, and its reply follows', async () => {
  const reply = heldStep(say('The live reply'));
  world.model.on('live task', reply.step);
  await send('live task');
  await page.getByRole('treeitem', { name: 'project-1' }).click();
  await page.getByRole('treeitem', { name: /Scripted session/ }).click();
  await page.getByText('live task', { exact: true }).waitFor();
  reply.release();
  await page.getByText('The live reply').waitFor();
});

test('each message shows its sender, a steer included, after a reload and in Chinese too', async () => {
  const reply = heldStep(shell('echo step'));
  world.model.on('labelled task', reply.step);
  const sent = await claude.tool('dsh_send', { message: 'labelled task', wait: false, review: false });
  const { session_id } = await world.json(['status', runIdIn(sent.text)]);
  await showSession(page, 'labelled task');
  await expect.poll(labelsIn(page), soon).toEqual(['From Claude']);
  const codex = await connectMcp(world, { cwd, name: 'codex-mcp-client' });
  await codex.tool('dsh_send', { message: 'a steer', session_id, mode: 'steer', wait: false });
  reply.release();
  await wait((await send('a follow-up', '--session', session_id, '--mode', 'followup')).run_id);

  const english = ['From Claude', 'From ChatGPT', 'From a script'];
  await expect.poll(labelsIn(page), soon).toEqual(english);
  await page.reload();
  await showSession(page, 'labelled task');
  await expect.poll(labelsIn(page), soon).toEqual(english);
  const chinese = await openWindow(browser, harness.url, { locale: 'zh-CN' });
  await showSession(chinese, 'labelled task');
  await expect.poll(labelsIn(chinese), soon).toEqual(['来自 Claude', '来自 ChatGPT', '来自脚本']);
  await chinese.close();
});

test("when dsh_answer is first, the window's question card closes", async () => {
  world.model.on('ask the caller', askColour, repeatAnswer);
  const { run_id } = await send('ask the caller');
  await showSession(page, 'ask the caller');
  const card = page.getByRole('region', { name: 'Which colour?' });
  await card.waitFor();
  expect((await claude.tool('dsh_answer', { run_id, answers: [{ choose: [1] }] })).text).toContain('Red');
  await card.waitFor({ state: 'detached' });
});

test('when the window is first, its answer stands and dsh_answer is told it came too late', async () => {
  const reply = heldStep(say('Painted'));
  world.model.on('ask the window', askColour, reply.step);
  const { run_id } = await send('ask the window');
  await showSession(page, 'ask the window');
  await page.getByRole('radio', { name: 'Blue' }).click();
  await page.getByRole('button', { name: 'Submit' }).click();
  await expect.poll(() => world.model.requestsWith('ask the window').at(-1).last, soon).toContain('Blue');
  expect((await claude.tool('dsh_answer', { run_id, answers: [{ choose: [1] }], wait: false })).isError).toBe(
    true,
  );
  reply.release();
  expect(await wait(run_id)).toMatchObject({ state: 'completed', final_text: 'Painted' });
});

test('what a person types into the window mid-run is reported, and carries no sender label', async () => {
  const reply = heldStep(shell('echo step'));
  world.model.on('interrupted task', reply.step);
  const { run_id } = await send('interrupted task');
  await showSession(page, 'interrupted task');
  await page.getByText('interrupted task', { exact: true }).waitFor();
  await page.locator('[contenteditable="true"]').fill('请改用蓝色');
  // With Ctrl the message steers the running turn; without, it would wait for a turn of its own.
  await page.keyboard.press('ControlOrMeta+Enter');
  await page.locator('[data-pending-steering]').first().waitFor();
  reply.release();
  expect((await wait(run_id)).human_interjections).toMatchObject([{ text: '请改用蓝色' }]);
  expect(await labelsIn(page)()).toEqual(['From a script']);
});

test('a request to leave the sandbox waits for the person, who grants it in the window', async () => {
  const outside = join(world.home, 'granted.txt');
  const escalation = {
    sandbox_permissions: 'danger-full-access',
    justification: 'It is outside the project',
  };
  world.model.on('leave the sandbox', shell(`echo yes > "${outside}"`, escalation));
  const { run_id } = await send('leave the sandbox');
  expect(await wait(run_id)).toMatchObject({ needs_input: 'harness-ui', exit_code: 3 });
  expect(existsSync(outside)).toBe(false);
  await showSession(page, 'leave the sandbox');
  await page.getByRole('button', { name: 'Allow once' }).click();
  expect((await wait(run_id, '--for-person')).state).toBe('completed');
  expect(existsSync(outside)).toBe(true);
  expect(page.errors).toEqual([]);
});

test('with no Harness open, `open` gives a working window onto the windowless host', async () => {
  await harness.close();
  expect((await wait((await send('windowless task')).run_id)).backend).toBe('headless');
  const window = await openWindow(browser, (await world.json(['open', '--no-browser'])).url);
  await showSession(window, 'windowless task');
  await expect.poll(labelsIn(window), soon).toEqual(['From a script']);
});
