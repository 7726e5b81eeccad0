// What a delegation costs the main agent: model requests, and the characters that it reads.
import { claudeCode, codex, openClaudeCode } from '../test/support/clients.ts';
import { reviewed } from '../test/support/delegation.ts';
import { eventually } from '../test/support/harness.ts';
import { connectMcp } from '../test/support/mcp.ts';
import { call, say, shell, write } from '../test/support/scripted-model.ts';
import { createWorld } from '../test/support/world.ts';

const TASK = { message: 'Write the answer to answer.txt', checks: ['grep 42 answer.txt'] };

function requestRow(client, requests, answer, atMost) {
  if (!/\bverified \(run.*1 repair round/s.test(answer)) throw new Error(`${client} got: ${answer}`);
  return {
    name: `Model requests in ${client}`,
    value: requests.length,
    unit: '',
    target: { atMost },
    detail: 'with one repair round and a review',
  };
}

async function requestCounts(world) {
  world.model.on(TASK.message, write('answer.txt', '41\n'));
  world.model.on('This check failed', write('answer.txt', '42\n'));
  world.model.on('independent reviewer', reviewed([{ status: 'met', change: 'answer.txt' }]));
  const delegate = call('mcp__dsh-foreman__dsh_send', TASK);

  const headless = await claudeCode(world);
  headless.model.on('Delegate it', delegate, ({ last }) => say(last));
  const printed = await headless.exec(['-p', 'Delegate it', ...headless.withServer], {
    cwd: world.project(),
  });

  const reply = ({ toolOutput }) => (toolOutput ? { text: toolOutput } : { tool: 'dsh_send', input: TASK });
  const other = await codex(world, { cwd: world.project(), reply });
  const executed = await other.exec([
    'exec',
    '--skip-git-repo-check',
    '-s',
    'workspace-write',
    'Delegate it',
  ]);

  const interactive = await openClaudeCode(world, { cwd: world.project(), setupFlags: ['--approve'] });
  interactive.model.on('Delegate it', delegate);
  await interactive.submit('Delegate it');
  const woken = await eventually(() =>
    interactive.model.requests.find(({ last }) => last.includes('repair round')),
  );

  return [
    requestRow('`codex exec`', other.model.requests, executed.stdout, 2),
    requestRow('`claude -p`', headless.model.requests, printed.stdout, 2),
    requestRow('interactive Claude Code', interactive.model.requests, woken.last, 3),
  ];
}

async function sizes(world) {
  const { client, tool } = await connectMcp(world);
  const catalog = JSON.stringify((await client.listTools()).tools).length + client.getInstructions().length;
  world.model.on(
    'Go big',
    shell('for n in $(seq 1 5000); do echo $n > file-$n.txt; done'),
    say('A long reply. '.repeat(30_000)),
  );
  const result = async (checks) =>
    (await tool('dsh_send', { message: 'Go big', cwd: world.project(), checks, review: false, repair: 0 }))
      .text.length;
  const row = (name, value, atMost, detail) => ({
    name,
    value,
    unit: 'characters',
    target: { atMost },
    detail,
  });
  const failing = Array.from({ length: 10 }, (_, index) => `seq 1 100000; exit ${index + 1}`);
  return [
    row('Listed catalog', catalog, 4500, 'six tools as JSON, and the instructions'),
    row('A verified result', await result(['true']), 2000, '5,000 files and a 420,000-character reply'),
    row('A rejected result', await result(failing), 6000, 'the same, and ten loud failing checks'),
  ];
}

export async function measure() {
  const world = await createWorld();
  try {
    return [...(await requestCounts(world)), ...(await sizes(world))];
  } finally {
    await world.close();
  }
}
