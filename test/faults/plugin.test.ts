import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { knockOnAll } from '../../src/harness/beacons.ts';
import type { HarnessHost } from '../../src/harness/host.ts';
import { challengePeer, proofsFolder } from '../../src/shared/handshake.ts';
import { Link } from '../../src/shared/link.ts';
import { daemonAddress } from '../../src/shared/sockets.ts';
import { ask, gate, sharedWorld, sleepers } from '../support/delegation.ts';
import { eventually, openHarness } from '../support/harness.ts';
import { say, stall, write } from '../support/scripted-model.ts';
import { BAD_FRAMES, spoilings, WRONG_VALUES } from './garbage.ts';

const world = sharedWorld();
const server = createServer();
const sockets = new Set();
let harness;
let greet;

/** Has the plugin dial the stand-in daemon, which `meet` plays. Later dials are dropped. */
async function nextDial(meet) {
  const met = Promise.withResolvers();
  greet = (socket) => {
    greet = undefined;
    met.resolve(meet(socket));
  };
  for (const socket of sockets) socket.destroy();
  await eventually(async () => {
    expect(await knockOnAll(world.foremanHome), 'Harness is up').toBe(1);
    return greet === undefined;
  }, 30_000);
  return met.promise;
}

/** Passes the handshake, and takes the plugin on as a real daemon does. */
const attach = () =>
  nextDial((socket) => {
    const link = new Link(socket);
    challengePeer(link, world.foremanHome);
    return new Promise((resolve) =>
      link.handle('attachHost', () => void setImmediate(resolve, { link, socket })),
    );
  });

const expectServing = async () =>
  expect((await (await attach()).link.request('catalog', {})).models).not.toEqual([]);

beforeAll(async () => {
  harness = await openHarness(world);
  await world.cli(['daemon', 'stop']);
  mkdirSync(proofsFolder(world.foremanHome), { recursive: true });
  server.on('connection', (socket) => {
    sockets.add(socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket)));
    if (greet) greet(socket);
    else socket.destroy();
  });
  await once(server.listen(daemonAddress(world.foremanHome, {})), 'listening');
});
afterAll(() => void server.close());

test('garbage in place of the handshake leaves Harness serving', async () => {
  for (const bytes of Object.values(BAD_FRAMES))
    await nextDial((socket) => once(socket.resume().end(bytes), 'close'));
  for (const answer of [...WRONG_VALUES, { challenge: '../x', version: 1 }]) {
    await nextDial((socket) => {
      const link = new Link(socket);
      link.handle('hello', () => answer);
      return link.closed;
    });
  }
  await expectServing();
});

test.for(Object.keys(BAD_FRAMES))('after the handshake, %s leaves Harness serving', async (name) => {
  const { link, socket } = await attach();
  socket.end(BAD_FRAMES[name]);
  await link.closed;
  await expectServing();
});

test('every method answers, whatever is wrong with its params', async () => {
  const { link } = await attach();
  const path = world.project();
  const { sessionId, workspace } = await link.request('createSession', { path });
  const sound: Record<keyof HarnessHost, object> = {
    listWorkspaces: {},
    createWorkspace: { path, title: 'A' },
    renameWorkspace: { id: workspace.id, title: 'B' },
    listSessions: {},
    findSession: { sessionId },
    createSession: { path, copy: path, title: 'C' },
    renameSession: { sessionId, title: 'D' },
    readSession: { sessionId, last: 1, after: 0 },
    catalog: {},
    selectModel: { sessionId, model: (await link.request('catalog', {})).default },
    busySendMode: {},
    getAccess: { sessionId },
    setAccess: { sessionId, access: await link.request('getAccess', { sessionId }) },
    watch: { sessionId, depth: 1, since: 0 },
    prompt: { sessionId, requestId: 'foreman:test:1', text: 'Hello', steer: false },
    pursueGoal: { sessionId, objective: 'Nothing' },
    stop: { sessionId },
    whenIdle: { sessionId, ignoreGoal: true },
    activity: { sessionId },
    settleAsk: { askId: 'none', answer: 'deny' },
    runCheck: { sessionId, script: 'exit 0', directory: path, env: {}, logPath: join(path, 'check.log') },
    sandboxProblem: {},
    review: { sessionId, prompt: 'Look', schema: { type: 'object' } },
    unwatch: { sessionId },
    windowUrl: {},
    quit: {},
  };
  for (const [method, params] of Object.entries(sound)) {
    const nested = ['model', 'access'].flatMap((name) =>
      name in params ? spoilings(params[name]).map((value) => ({ ...params, [name]: value })) : [],
    );
    for (const wrong of [undefined, ...WRONG_VALUES, ...spoilings(params), ...nested, params]) {
      await Promise.allSettled([link.request(method, wrong)]);
      expect(link.isOpen, `${method} ${JSON.stringify(wrong)}`).toBe(true);
    }
  }
  await expectServing();
});

async function delegate(link, text) {
  const path = world.project();
  const { sessionId } = await link.request('createSession', { path });
  await link.request('watch', { sessionId, depth: 1 });
  await link.request('prompt', { sessionId, requestId: `foreman:test:${text}`, text, steer: false });
  return { sessionId, path };
}

test('an answer of the wrong shape to an open question leaves Harness serving', async () => {
  const { link } = await attach();
  world.model.on('Ask me', ask({ id: 'a', question: 'A?' }));
  for (const answer of [[], [null], [{ id: 7 }], [{ id: 'a', selected: null, custom: {} }]]) {
    const { sessionId } = await delegate(link, 'Ask me');
    const { id } = await eventually(
      async () => (await link.request('watch', { sessionId, depth: 1 })).asks[0],
    );
    await link.request('settleAsk', { askId: id, answer });
    await link.request('whenIdle', { sessionId });
  }
  await expectServing();
});

test('a connection that drops mid-call ends the check and the review, and the turn goes on', async () => {
  const { link } = await attach();
  const hold = gate(say('Still here.'));
  world.model.on('Keep going', hold.step);
  world.model.on('Look for ever', stall);
  const { sessionId, path } = await delegate(link, 'Keep going');
  const check = { sessionId, script: 'sleep 7090', directory: path, env: {}, logPath: join(path, 'log') };
  const calls = Promise.allSettled([
    link.request('whenIdle', { sessionId }),
    link.request('runCheck', check),
    link.request('review', { sessionId, prompt: 'Look for ever', schema: { type: 'object' } }),
  ]);
  await hold.reached;
  const review = await eventually(() => sleepers(7090) > 0 && world.model.requestsWith('Look for ever')[0]);

  link.close();
  expect((await calls).map(({ reason }) => reason.code)).toEqual(Array(3).fill('disconnected'));
  await review.closed;
  await eventually(() => sleepers(7090) === 0);
  hold.open();

  const next = (await attach()).link;
  await next.request('whenIdle', { sessionId });
  expect((await next.request('readSession', { sessionId, last: 1 })).messages[0].text).toBe('Still here.');
});

test('after a daemon that never answers, Harness serves a real one', async () => {
  await nextDial((socket) => void socket.pause());
  // The silent connection stays open, as that of a frozen process does.
  server.close();
  world.model.on('Real work', write('real.txt', 'x'));
  await world.cli(['runs']);
  await eventually(
    async () => (await world.json(['daemon', 'status'])).hosts[0]?.pid === harness.pid,
    30_000,
  );

  const args = ['run', 'Real work', '--check', 'test -f real.txt', '--no-review'];
  expect(await world.json(args, { cwd: world.project() })).toMatchObject({
    verdict: 'verified',
    backend: 'host',
  });
});
