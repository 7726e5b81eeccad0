import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const world = await createWorld();
afterAll(() => world.close());

const own = { hooks: [{ type: 'command', command: 'say done' }] };
const files = {
  '.claude/settings.json': `\uFEFF{\r\n  // mine\r\n  "hooks": { "Stop": [${JSON.stringify(own)}] }\r\n}\r\n`,
  '.codex/hooks.json': JSON.stringify({ hooks: { Stop: [own] } }),
  '.acpx/config.json': '{ "agents": { "dsh": { "command": "dsh-claude-bridge run --profile acp" } } }\n',
};
const current = () =>
  Object.fromEntries(Object.keys(files).map((path) => [path, readFileSync(join(world.home, path), 'utf8')]));

test("hooks are added only on request, once, beside the user's own, and uninstall restores every byte", async () => {
  writeFiles(world.home, files);
  const { steps, offers } = await world.json(['setup', '--yes']);
  expect(current()).toEqual(files);
  expect(offers).toContain('hooks');
  expect(steps.find(({ id }) => id === 'acpx').status).toBe('kept');

  await world.json(['setup', '--yes', '--hooks', '--helpers']);
  await world.json(['setup', '--yes', '--hooks']);
  for (const path of ['.claude/settings.json', '.codex/hooks.json']) {
    expect(current()[path].match(/say done|dsh-turn-hook/g)).toEqual(['say done', 'dsh-turn-hook']);
  }

  const { findings } = await world.json(['doctor'], { env: { DSH_BIN: 'absent' } });
  expect(findings.find(({ id }) => id === 'hook:codex').message).toMatch(/: on$/);

  await world.json(['uninstall', '--yes']);
  expect(current()).toEqual(files);
  expect(existsSync(join(world.foremanHome, 'helpers.json'))).toBe(false);
});

test('uninstall --purge deletes the event files too', async () => {
  const events = '.local/state/claude-events/turns.jsonl';
  writeFiles(world.home, { [events]: '{}\n', [`${events}.1`]: '{}\n' });
  await world.json(['uninstall', '--yes', '--purge']);
  expect(readdirSync(dirname(join(world.home, events)))).toEqual([]);
});
