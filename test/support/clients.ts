// The real Claude Code and Codex, each on a scripted model of its own.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { stringify } from 'smol-toml';
import { startScriptedModel } from './scripted-model.ts';
import { openTerminal } from './terminal.ts';
import { clientBin, cliPath } from './world.ts';

/** `model` is scripted like the world's; `env` is what the client needs to reach it and nothing else. */
export async function claudeCode(world) {
  const model = await startScriptedModel();
  world.onClose(model.close);
  const env = {
    ANTHROPIC_API_KEY: 'sk-ant-made-up',
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_AUTOUPDATER: '1',
  };
  const server = {
    type: 'stdio',
    command: process.execPath,
    args: [cliPath, 'mcp'],
    timeout: 86_400_000,
    alwaysLoad: true,
  };
  const exec = (args, options = {}) =>
    world.exec(clientBin('claude'), args, { ...options, env: { ...env, ...options.env } });
  return {
    model,
    env,
    exec,
    /** Arguments that give one launch our server, pre-approved. */
    withServer: [
      '--mcp-config',
      JSON.stringify({ mcpServers: { 'dsh-foreman': server } }),
      '--allowedTools',
      'mcp__dsh-foreman',
    ],
  };
}

/** Interactive Claude Code in a terminal, set up by our own `setup` in a config folder of its own. */
export async function openClaudeCode(
  world,
  { cwd, setupFlags, launcher = [clientBin('claude'), '--permission-mode', 'manual'] },
) {
  const claude = await claudeCode(world);
  const env = { ...claude.env, CLAUDE_CONFIG_DIR: world.project() };
  const state = {
    hasCompletedOnboarding: true,
    theme: 'dark',
    customApiKeyResponses: { approved: [env.ANTHROPIC_API_KEY] },
    projects: { [cwd]: { hasTrustDialogAccepted: true } },
  };
  writeFileSync(join(env.CLAUDE_CONFIG_DIR, '.claude.json'), JSON.stringify(state));
  await world.cli(['setup', '--yes', '--client', 'claude-code', ...setupFlags], { env, reject: true });
  const terminal = await openTerminal(world, launcher, { cwd, env });
  await terminal.shows(/❯/);
  return { ...terminal, model: claude.model };
}

/** A model that speaks the Responses protocol. `reply(request)` returns `{ text }` or `{ tool, input }`. */
async function startResponsesModel(reply) {
  const requests = [];
  async function serve(incoming, response) {
    if (!incoming.url.endsWith('/responses')) return response.writeHead(404).end();
    const body = await json(incoming);
    const output = body.input.findLast(({ type }) => type === 'function_call_output')?.output;
    const request = {
      body,
      toolOutput: Array.isArray(output) ? output.map(({ text }) => text).join('\n') : output,
    };
    requests.push(request);
    const { text, tool, input } = await reply(request);
    const item = tool
      ? {
          type: 'function_call',
          call_id: `call_${requests.length}`,
          namespace: 'mcp__dsh_foreman',
          name: tool,
          arguments: JSON.stringify(input),
        }
      : {
          type: 'message',
          role: 'assistant',
          id: `msg_${requests.length}`,
          content: [{ type: 'output_text', text }],
        };
    const id = `resp_${requests.length}`;
    const events = [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      {
        type: 'response.completed',
        response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } },
      },
    ];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  }
  const server = createServer((incoming, response) =>
    serve(incoming, response).catch((error) => response.destroy(error)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** Writes a Codex config for the scripted model that trusts `cwd`, with our server unless `withServer` is false. */
export async function codex(world, { cwd, reply, withServer = true }) {
  const model = await startResponsesModel(reply);
  world.onClose(model.close);
  const server = {
    command: process.execPath,
    args: [cliPath, 'mcp'],
    required: true,
    tool_timeout_sec: 86_400,
    omit_tools_from: ['code_mode', 'deferred'],
    default_tools_approval_mode: 'approve',
    env_vars: Object.keys(world.env).filter((name) => /^(DSH|DEEPSEEK)_/.test(name)),
  };
  const config = {
    model_provider: 'scripted',
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    model_providers: {
      scripted: { name: 'scripted', base_url: model.url, env_key: 'SCRIPTED_KEY', wire_api: 'responses' },
    },
    projects: { [cwd]: { trust_level: 'trusted' } },
    ...(withServer && { mcp_servers: { 'dsh-foreman': server } }),
  };
  const env = { CODEX_HOME: join(world.home, '.codex'), SCRIPTED_KEY: 'made-up' };
  mkdirSync(env.CODEX_HOME, { recursive: true });
  writeFileSync(join(env.CODEX_HOME, 'config.toml'), stringify(config));
  return {
    model,
    env,
    exec: (args, options = {}) =>
      world.exec(clientBin('codex'), args, { cwd, ...options, env: { ...env, ...options.env } }),
  };
}
