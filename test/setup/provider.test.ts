import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/scratch.ts';
import { say, shell } from '../support/scripted-model.ts';
import { contentsOf, freshWorld, readJson } from './support.ts';

const KEY = 'sk-made-up-provider-key';
const withoutDeepSeek = { DEEPSEEK_API_KEY: undefined, DEEPSEEK_BASE_URL: undefined };

const filesWithKey = (folder) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && fs.readFileSync(join(entry.parentPath, entry.name)).includes(KEY))
    .map(({ name }) => name);

test.runIf(process.platform !== 'win32')(
  "a dsh-claude-bridge config gives Harness its provider, and the key stays in the user's file",
  async () => {
    const world = await freshWorld(withoutDeepSeek);
    const config = [
      '\uFEFF# 我的配置',
      'export PROVIDER_ID=acme   # shown in Harness',
      `PROVIDER_BASE_URL="${world.model.url}" # no /v1`,
      'PROVIDER_KEY_FILE=$HOME/keys.env',
      "MODELS='large small'",
      'PASS_ENV=MINE',
      'HELPERS=both',
    ];
    writeFiles(world.home, {
      '.config/dsh-claude-bridge/config': config.join('\r\n'),
      'keys.env': `export ANTHROPIC_AUTH_TOKEN="${KEY}"\n`,
    });
    expect((await world.json(['setup', '--yes'])).offers).toContain('from_bridge');
    expect((await world.json(['setup', '--yes', '--from-bridge'])).ok).toBe(true);
    world.model.on('Show the variables', shell('env'), say('Shown.'));

    const run = await world.json(['run', 'Show the variables', '--no-review'], { cwd: world.project() });
    expect(run.state).toBe('completed');
    expect(world.model.requests[0]).toMatchObject({
      body: { model: 'large' },
      headers: { 'x-api-key': KEY },
    });

    const env = { MINE: 'passed', ANTHROPIC_BASE_URL: 'http://127.0.0.1/not-passed' };
    const direct = await world.cli(['harness', '--profile', 'headless', '--', 'Show the variables'], {
      cwd: world.project(),
      env,
    });
    expect(direct).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Shown.') });
    expect(world.model.requests.at(-1).last).toMatch(/^(?!.*not-passed).*MINE=passed/s);

    expect(world.model.requestsWith(KEY)).toEqual([]);
    expect(filesWithKey(world.home)).toEqual(['keys.env']);
  },
);

test('an OpenAI-compatible provider is set up by flags, changed, and removed without a trace', async () => {
  const world = await freshWorld(withoutDeepSeek);
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ key: request.headers.authorization, model: (await json(request)).model });
    const chunk = {
      choices: [{ index: 0, delta: { role: 'assistant', content: 'Hello.' }, finish_reason: 'stop' }],
    };
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  world.onClose(() => server.close());
  await world.exec(world.env.DSH_BIN, ['--profile', 'web', '--dump-default-config']);
  const patchFile = join('profiles', 'web', 'cordis.patch.yml');
  const before = contentsOf(world.env.DSH_HOME)[patchFile];
  const keyFile = join(writeFiles(world.home, { 'keys.env': `OPENAI_API_KEY=${KEY}` }), 'keys.env');
  const flags = {
    '--provider': 'acme',
    '--provider-api': 'openai-completions',
    '--provider-url': `http://127.0.0.1:${server.address().port}/v1`,
    '--key-file': keyFile,
    '--model': 'first',
    '--profile': 'web',
  };
  const setup = ['setup', '--yes', ...Object.entries(flags).flat()];

  expect((await world.cli(setup)).stderr).toContain('does not set ANTHROPIC_AUTH_TOKEN');
  await world.cli([...setup, '--key-var', 'OPENAI_API_KEY']);
  await world.cli(['setup', '--yes', '--model', 'second']);
  expect(readJson(world.foremanHome, 'provider.json')).toMatchObject({ id: 'acme', models: ['second'] });

  expect((await world.json(['run', 'Greet me'], { cwd: world.project() })).final_text).toBe('Hello.');
  expect(requests[0]).toEqual({ key: `Bearer ${KEY}`, model: 'second' });

  await world.cli(['setup', '--yes', '--provider', 'none']);
  expect(contentsOf(world.env.DSH_HOME)[patchFile]).toBe(before);
  expect(fs.existsSync(join(world.foremanHome, 'provider.json'))).toBe(false);
});
