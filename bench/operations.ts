// Every operation through each face that offers it, with 1,000 runs and 30 sessions stored, and with ten times as many.
import { HTTP_TOOLS } from '../src/http/grants.ts';
import { RunStore } from '../src/store/runs.ts';
import { connectAcp, connectHttp, serveHttp } from '../test/support/faces.ts';
import { connectMcp } from '../test/support/mcp.ts';
import { clientBin, cliPath, createWorld } from '../test/support/world.ts';
import { sideBySide, timed } from './support/big-project.ts';
import { growthRow, ms } from './support/figures.ts';
import { operationCases } from './support/operation-cases.ts';

const ROUNDS = 3;

async function fill(world, { tool }, { runs, sessions }) {
  const cwd = world.project();
  for (let count = 0; count < sessions; count += 1) await tool('dsh_send', { message: 'Hello', cwd });
  const store = new RunStore(world.foremanHome);
  const [sample] = store.list(1);
  const copy = (_, index) => ({
    ...sample,
    id: `run-${index}`,
    requestId: `r${index}`,
    callerId: 'past',
    sessionId: `s${index}`,
  });
  store.save(...Array.from({ length: runs - sessions }, copy));
  store.close();
}

async function median({ prepare, after }, work) {
  const times = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    const prepared = await prepare?.();
    times.push(await timed(() => work(prepared)));
    await after?.();
  }
  return times.toSorted((a, b) => a - b)[Math.floor(ROUNDS / 2)];
}

async function timeAcp(world, cwd) {
  const { agent } = await connectAcp(world);
  const place = { cwd, mcpServers: [] };
  const { sessionId } = await agent.request('session/new', place);
  const requests = {
    'session/new': place,
    'session/prompt': { sessionId, prompt: [{ type: 'text', text: 'Hello' }] },
    'session/list': {},
    'session/load': { ...place, sessionId },
  };
  const times = new Map();
  for (const [method, params] of Object.entries(requests))
    times.set(method, { ACP: await median({}, () => agent.request(method, params)) });
  return times;
}

async function timeAll(size) {
  const world = await createWorld();
  try {
    const cwd = world.project({ 'notes.txt': 'first\n' });
    const mcp = await connectMcp(world, { cwd });
    await fill(world, mcp, size);
    const { token } = await world.json(['token', 'create', 'bench', '--folder', cwd]);
    const http = await connectHttp(world, (await serveHttp(world)).origin, token);
    const overMcp =
      (client, name) =>
      async ([input]) => {
        const { isError, content } = await client.callTool({ name, arguments: input });
        if (isError) throw new Error(`${name}: ${content[0].text}`);
      };
    const times = new Map();
    for (const entry of await operationCases(world, mcp, cwd)) {
      const [input, words] = entry.call('');
      const faces = {
        CLI: words && (([, args]) => world.cli(args, { cwd, reject: true })),
        MCP: input && overMcp(mcp.client, entry.name),
        HTTP: HTTP_TOOLS.some(({ name }) => name === entry.name) && overMcp(http.client, entry.name),
      };
      times.set(entry.name, {});
      for (const [face, run] of Object.entries(faces)) {
        if (run) times.get(entry.name)[face] = await median(entry, (prepared) => run(entry.call(prepared)));
      }
    }
    return new Map([...times, ...(await timeAcp(world, cwd))]);
  } finally {
    await world.close();
  }
}

async function throughAcpx() {
  const world = await createWorld();
  try {
    const cwd = world.project();
    const acpx = (agent) => () =>
      world.exec(clientBin('acpx'), ['--agent', agent, 'exec', 'Hello'], { cwd, reject: true });
    const works = [acpx(`${process.execPath} ${cliPath} acp`), acpx(`${world.env.DSH_BIN} --profile acp`)];
    await sideBySide(1, ...works);
    const [ours, theirs] = await sideBySide(7, ...works);
    return {
      name: "`acpx exec` on our agent, warm, against Harness's own ACP profile",
      value: theirs / ours,
      unit: 'x',
      detail: `${ms(ours)} against ${ms(theirs)}`,
    };
  } finally {
    await world.close();
  }
}

export async function measure() {
  const usual = await timeAll({ runs: 1000, sessions: 30 });
  const tenfold = await timeAll({ runs: 10_000, sessions: 300 });
  return [
    ...[...usual].map(([name, times]) => growthRow(`\`${name}\``, times, tenfold.get(name))),
    await throughAcpx(),
  ];
}
