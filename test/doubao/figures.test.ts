import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { WORDS } from '../../src/doubao/anchors.ts';
import { usualLocations } from '../../src/doubao/app.ts';
import { parseQuotaPage, ringPercent } from '../../src/doubao/figures.ts';
import { resolveTarget } from '../../src/doubao/target.ts';

test('a quota window shows its own figure or none, whichever figures have loaded', async () => {
  const figure = fc.option(fc.integer({ min: 0, max: 100 }));
  await fc.assert(
    fc.property(figure, figure, fc.constantFrom('\n', '\r\n', '\n \n'), (session, week, lineEnd) => {
      const used = (percent) => `已用 ${percent ?? '--'}%`;
      const page = ['当前时段', used(session), '近 7 天', used(week), '额度重置', '3 次'].join(lineEnd);
      expect(parseQuotaPage(page).windows.map(({ usedPercent }) => usedPercent)).toEqual([session, week]);
    }),
    { seed: 9 },
  );
});

test.each([
  ['conic-gradient(red 90deg, gray 0deg)', 25],
  ['conic-gradient(red 0deg, red 180deg, gray 180deg)', 50],
  ['conic-gradient(red 0deg, gray 0deg)', 0],
  ['conic-gradient(red, gray)', null],
])('the ring %s reads as %s', (gradient, percent) => {
  expect(ringPercent(gradient)).toBe(percent);
});

test.each([
  ['Thinking…', true],
  ['正在搜索资料', true],
  ['Thinking it over, the second design is the better one.', false],
  ['服务正在运行，端口是 8080，日志里没有发现任何错误或警告信息。', false],
])('"%s" is a placeholder: %s', (text, expected) => {
  expect(WORDS.placeholder.test(text)).toBe(expected);
});

test('a flag outranks the target, which outranks the general variables', () => {
  const env = { DOUBAO_CDP_PORT: '1001', CDP_PORT: '1002', CDP_MATCH: 'other' };
  expect(resolveTarget({}, {})).toMatchObject({ port: 9222, match: 'doubao-chat/chat' });
  expect(resolveTarget({}, env)).toMatchObject({ port: 1001, match: 'other' });
  expect(resolveTarget({ target: 'work' }, env)).toMatchObject({ port: 9223, match: 'doubaowork-chat/chat' });
  expect(resolveTarget({ target: 'work', port: 7 }, { DOUBAOWORK_CDP_PORT: '8' }).port).toBe(7);
  expect(() => resolveTarget({}, { CDP_PORT: 'example.org:1' })).toThrow('CDP_PORT is "example.org:1"');
});

test('the app is looked for where each system installs it', () => {
  expect(usualLocations('Doubao', 'win32', { LOCALAPPDATA: String.raw`C:\Users\小 明\Local` })).toEqual([
    String.raw`C:\Users\小 明\Local\Doubao\app\Doubao.exe`,
  ]);
  expect(usualLocations('Doubao', 'darwin', {})).toEqual(['/Applications/Doubao.app/Contents/MacOS/Doubao']);
  expect(usualLocations('Doubao', 'linux', {})).toEqual([]);
});
