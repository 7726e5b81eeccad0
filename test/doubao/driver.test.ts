import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { createWorld } from '../support/world.ts';
import { closedPort, startStandIn } from './stand-in.ts';

let world, app;
beforeAll(async () => {
  world = await createWorld();
  app = await startStandIn(world);
});
afterAll(() => world.close());
beforeEach(() => app.reset());

const doubao = (...args) => app.doubao(args);
const json = async (...args) => JSON.parse((await doubao(...args, '--json')).stdout);

test('state reads the mode, model and context ring without a click', async () => {
  expect(await json('state')).toMatchObject({
    connected: true,
    mode: 'work',
    capability: 'yes',
    model: '豆包 2.1 Lite',
    modelLevel: '低',
    usage: { percent: 19.5 },
  });
  expect(await app.observe()).toMatchObject({ clicks: 0, keys: [] });
});

test("options may come before the command, and the preflight's are taken by a command that has none", async () => {
  expect(
    await json('--match', 'doubao-chat', '--force', 'state', '--no-preflight', '--mode=chat'),
  ).toMatchObject({ mode: 'work' });
});

test('doctor tells ready, chat mode, a half-loaded page, a missing page and a closed app apart', async () => {
  expect((await doubao('doctor')).exitCode).toBe(0);
  await app.reset({ mode: '对话' });
  expect(await doubao('doctor')).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('doubao mode work'),
  });
  await app.reset({ loaded: false });
  expect((await doubao('doctor')).exitCode).toBe(8);
  expect((await json('doctor', '--match', 'elsewhere')).reasons[0]).toContain('no page whose address');
  const port = String(await closedPort());
  expect((await json('doctor', '--port', port)).reasons[0]).toMatch(
    /is not running[^]*any program on this machine/,
  );
  expect(await doubao('state', '--port', port)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('not connected'),
  });
});

test('menus asked for at once in a slow app open one at a time, and the app is left as it was', async () => {
  await app.reset({ mode: '对话', lagMs: 300, draft: '草稿' });
  const [mode, models, quota, usage] = await Promise.all([
    json('mode', 'work'),
    json('models'),
    json('quota'),
    json('usage'),
  ]);
  expect(mode).toMatchObject({ ok: true, changed: true, modeBefore: 'chat', option: '工作任务·本地电脑' });
  expect(models.items).toEqual([
    { name: '豆包 2.1 Pro', note: '0921 新版', current: false },
    { name: '豆包 2.1 Lite', note: '即将下线', current: true },
    { name: '豆包 2.1 Turbo', note: null, current: false },
  ]);
  expect(quota).toMatchObject({
    plan: '标准套餐',
    resets: 3,
    windows: [
      {
        short: '5h',
        usedText: '已用 <1%',
        usedPercent: 0,
        approximate: true,
        resetText: '3 小时 31 分后重置',
      },
      { short: '7d', usedPercent: 25, approximate: false, resetText: '10月17日 16:42 重置' },
    ],
  });
  expect(usage).toMatchObject({
    used: '12.5K',
    percent: 19.5,
    windows: [{ used: 12 }, { used: 800, limit: 3000 }],
  });
  // The settings dialog opens over the account menu; a third would be another command's.
  expect(await app.observe()).toMatchObject({
    mostPopups: 2,
    popups: 0,
    composer: '草稿',
    focus: 'tiptap ProseMirror',
  });
});

test("a quota page that never loads gives the account menu's figure, marked as degraded", async () => {
  await app.reset({ quota: '加载中' });
  expect(await json('quota')).toMatchObject({ ok: true, degraded: true, usedPercent: 12, resets: 3 });
  expect((await app.observe()).popups).toBe(0);
});

test('a quota that is shown nowhere is unread, not zero', async () => {
  await app.reset({ account: ['标准套餐'] });
  const { exitCode, stdout } = await doubao('quota', '--target', 'work', '--match', 'doubao-chat', '--json');
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout)).toEqual({
    ok: false,
    error: expect.stringContaining('unread'),
    at: expect.any(Number),
  });
});

test('a menu that the user has open is left alone', async () => {
  await app.page.click('[data-testid="chat_input_action_model"]');
  expect(await json('models')).toMatchObject({ ok: false, error: expect.stringContaining('is open') });
  expect(await app.observe()).toMatchObject({ popups: 1, keys: [] });
});

test("send delivers the text alone and keeps the user's draft, and wait gives the new, whole reply", async () => {
  const text = '第一行 <b>"x"</b>\n第二行';
  await app.reset({
    draft: '没写完的话',
    lagMs: 600,
    history: [['receive_message', '旧回复']],
    reply: ['一', '一二', '一二三'],
  });
  expect((await doubao('send', text)).exitCode).toBe(0);
  expect(await app.observe()).toMatchObject({ sent: [text], composer: '没写完的话' });
  expect(await doubao('wait')).toMatchObject({ exitCode: 0, stdout: '一二三' });
  expect((await doubao('read', '2')).stdout).toBe(`--- user ---\n${text}\n--- assistant ---\n一二三`);
});

test('a placeholder is no reply, and a message shown twice is an error', async () => {
  await app.reset({ reply: [], copies: 2 });
  expect(await doubao('send', '你好')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('more than once'),
  });
  expect((await doubao('wait', '3500')).exitCode).toBe(2);
});

test('the inspection commands list, probe, click, press and evaluate', async () => {
  expect((await doubao('targets')).stdout).toMatch(/doubao-launcher/);
  const { anchors } = await json('probe');
  const { x, y } = anchors.find(({ anchor }) => anchor === 'model');
  await doubao('click', String(x), String(y));
  expect((await doubao('eval', 'popups.length')).stdout).toBe('1');
  await doubao('key', 'Escape', '--ctrl');
  expect(await app.observe()).toMatchObject({ popups: 0, keys: ['Ctrl+Control', 'Ctrl+Escape'] });
});
