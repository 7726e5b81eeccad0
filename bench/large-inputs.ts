// Whole delegations, through each face, on a large input and on one a tenth of its size.
import { join } from 'node:path';
import { writeFiles } from '../test/support/scratch.ts';
import { connectAcp, connectHttp, serveHttp } from '../test/support/faces.ts';
import { connectMcp, runIdIn } from '../test/support/mcp.ts';
import { say, shell } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';
import { timed, writeSources } from './support/big-project.ts';
import { growthRow } from './support/figures.ts';

const MB = 1_000_000;

/** Each face as a function that delegates one task and returns the text of its result. */
async function openFaces(world) {
  const mcp = await connectMcp(world);
  const projects = world.project();
  const { token } = await world.json(['token', 'create', 'bench', '--folder', projects]);
  const http = await connectHttp(world, (await serveHttp(world)).origin, token);
  const { agent, updates } = await connectAcp(world);
  const input = (cwd, message, check) => ({
    cwd,
    message,
    checks: check && [check],
    review: false,
    baseline: false,
  });
  let count = 0;
  return {
    project: () => writeFiles(join(projects, String(++count)), {}),
    send: {
      CLI: async (cwd, message, check) =>
        (
          await world.cli(
            ['run', message, '--no-review', '--no-baseline', ...(check ? ['--check', check] : [])],
            { cwd },
          )
        ).stdout,
      MCP: async (...task) => (await mcp.tool('dsh_send', input(...task))).text,
      HTTP: (...task) => http.tool('dsh_send', input(...task)),
      async ACP(cwd, text) {
        const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] });
        await agent.request('session/set_config_option', { sessionId, configId: 'verify', value: 'off' });
        await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
        return updates.splice(0).length > 0 ? 'unverified' : '';
      },
    },
    onRun: {
      CLI: (name, id) => world.cli([name, id], { reject: true }),
      MCP: (name, run_id) => mcp.tool(`dsh_${name}`, { run_id }),
      HTTP: (name, run_id) => http.tool(`dsh_${name}`, { run_id }),
    },
  };
}

async function timeAt(scale) {
  const world = await createWorld();
  const times = new Map();
  async function record(name, face, work, expected) {
    let text;
    times.set(name, { ...times.get(name), [face]: await timed(async () => (text = await work())) });
    if (expected && !expected.test(text)) throw new Error(`${name} by ${face} gave: ${text}`);
    return text;
  }
  try {
    const { project, send, onRun } = await openFaces(world);
    for (const face of Object.values(send)) await face(project(), 'Warm up');
    const big = project();
    writeSources(big, 100_000 * scale);
    await record(
      'First task in 10,000 and 100,000 files',
      'CLI',
      () => send.CLI(big, 'Hello'),
      /^unverified/,
    );
    world.model.on('Say much', say('A long reply, 很长。\n'.repeat((10 * MB * scale) / 24)));
    world.model.on(
      'Change much',
      shell(`seq 1 ${5000 * scale} | while read n; do seq $n $((n + 20)) > file-$n.txt; done`),
    );
    for (const [face, run] of Object.entries(send)) {
      await record('A later task in those folders', face, () => run(big, 'Hello'), /^unverified/);
      await record('A reply of 1 and 10 MB', face, () => run(project(), 'Say much'), /^unverified/);
      const changed = await record(
        'A change of 500 and 5,000 files',
        face,
        () => run(project(), 'Change much'),
        /^unverified/,
      );
      if (!onRun[face]) continue;
      await record('Its diff', face, () => onRun[face]('diff', runIdIn(changed)));
      await record('Its revert', face, () => onRun[face]('revert', runIdIn(changed)));
      const loud = `yes 'a line of output from a check that is very loud' | head -c ${100 * MB * scale}`;
      await record('A check log of 10 and 100 MB', face, () => run(project(), 'Hello', loud), /^verified/);
    }
    return times;
  } finally {
    await world.close();
  }
}

export async function measure() {
  const [small, large] = [await timeAt(0.1), await timeAt(1)];
  return [...small].map(([name, times]) => growthRow(name, times, large.get(name)));
}
