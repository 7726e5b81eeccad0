// Runs sent to workers: real Postgres, real git, and a real Harness in each worker's own home.
import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../support/harness.ts';
import { connectMcp } from '../support/mcp.ts';
import { writeFiles } from '../support/scratch.ts';
import { call, httpError, say, shell, stall, write } from '../support/scripted-model.ts';
import { createWorld } from '../support/world.ts';
import { createMachine, createRepository, git, startWorker } from './fleet.ts';
import { startPostgres } from './postgres-server.ts';

const FILES = { 'a.txt': 'one\ntwo\n', 'old.txt': 'old\n', 'pkg/b.txt': 'b\n', '.gitignore': '.env\n' };
let postgres, world, repository, machines;

const REMOTELY = ['--queue', 'fleet', '--no-review'];
const run = (cwd, message, ...args) => world.json(['run', message, ...REMOTELY, ...args], { cwd });
const send = async (cwd, message, ...args) =>
  (await world.json(['send', message, ...REMOTELY, ...args], { cwd })).run_id;
const taskOf = async (id) => world.json(['task', 'show', (await world.json(['status', id])).remote.task_id]);
const start = (index, ...args) =>
  startWorker(machines[index], `w${index}`, '--queue', 'fleet', '--repo', repository.origin, ...args);
const read = (...path) => readFileSync(join(...path), 'utf8');
const asked = (trigger, times = 1) => eventually(() => world.model.requestsWith(trigger).length >= times);
const killDaemon = async (machine) => process.kill((await machine.json(['daemon', 'status'])).pid, 'SIGKILL');

/** Scripts a task that writes a file once it is let go. */
function held(trigger) {
  const { promise, resolve } = Promise.withResolvers();
  world.model.on(trigger, () => promise.then(() => write('held.txt', trigger)));
  return resolve;
}

beforeAll(async () => {
  postgres = await startPostgres();
  world = await createWorld({ DSH_FOREMAN_QUEUE_URL: await postgres.createDatabase() });
  repository = await createRepository(world, FILES);
  machines = await Promise.all([0, 1, 2].map(() => createMachine(world)));
});
afterAll(async () => {
  await world.close();
  await postgres.close();
});

describe('with one worker', () => {
  let worker;
  beforeAll(async () => {
    worker = await start(0, '--parallel', '2');
  });
  afterAll(() => worker.stop());

  test('unpushed and uncommitted work travels, the result is applied like a local one, and the sender needs no Harness', async () => {
    const cwd = await repository.clone();
    writeFiles(cwd, { 'unpushed.txt': 'unpushed\n' });
    await git(world, cwd, 'add', '.');
    await git(world, cwd, 'commit', '-m', 'Local');
    writeFiles(cwd, { 'a.txt': 'one\nedited\n', '新 file.sh': 'untracked\n', '.env': 'SECRET=1' });
    chmodSync(join(cwd, '新 file.sh'), 0o755);
    rmSync(join(cwd, 'old.txt'));
    world.model.on(
      'use my work',
      shell(
        'cat a.txt unpushed.txt 新*.sh > all.txt; ls -A | grep -c -e old.txt -e .env >> all.txt; test -x 新*.sh && chmod +x all.txt; printf "\\0\\377" > raw.bin; ln -s all.txt link; mv pkg/b.txt pkg/c.txt; echo "[$DSH_FOREMAN_QUEUE_URL]"',
      ),
      ({ last }) => say(last.trim()),
    );
    const result = await run(cwd, 'use my work', '--check', 'test -f all.txt');
    expect(result).toMatchObject({
      verdict: 'verified',
      exit_code: 0,
      cwd,
      text: '[]',
      remote: { worker: 'w0' },
      isolation: { applied: false },
    });
    expect(result.usage.totalTokens).toBeGreaterThan(0);
    expect((await world.json(['daemon', 'status'])).hosts).toEqual([]);
    expect((await world.cli(['diff', result.run_id])).stdout).toContain('+edited');
    expect(existsSync(join(cwd, 'all.txt'))).toBe(false);

    expect((await world.cli(['apply', result.run_id])).exitCode).toBe(0);
    expect(read(cwd, 'all.txt')).toBe('one\nedited\nunpushed\nuntracked\n0\n');
    expect(statSync(join(cwd, 'all.txt')).mode & 0o100).toBe(0o100);
    expect([...readFileSync(join(cwd, 'raw.bin'))]).toEqual([0, 255]);
    expect([readlinkSync(join(cwd, 'link')), readdirSync(join(cwd, 'pkg'))]).toEqual(['all.txt', ['c.txt']]);
    await eventually(() => readdirSync(join(machines[0].foremanHome, 'copies')).length === 0);
  });

  test('the evidence of a rejected run in a subfolder of a Windows checkout equals that of a local run', async () => {
    const cwd = join(await repository.clone('-c', 'core.autocrlf=true'), 'pkg');
    world.model.on('same twice', shell('echo more >> b.txt'));
    const args = ['--check', 'wc -c b.txt; false', '--repair', '0'];
    const remote = await run(cwd, 'same twice', ...args);
    const local = await world.json(['run', 'same twice', '--isolate', '--no-review', ...args], { cwd });
    const essence = ({ verdict, exit_code, usage, model, dsh_version, evidence }) => ({
      ...{ verdict, exit_code, usage, model, dsh_version, ...evidence },
      checks: evidence.checks.map(({ log: _log, seconds: _seconds, ...check }) => check),
    });
    expect(remote.evidence.checks[0].output_tail).toContain('8 b.txt');
    expect(essence(remote)).toEqual({ ...essence(local), verdict: 'rejected' });
    expect(await taskOf(remote.run_id)).toMatchObject({
      status: 'error',
      result: expect.stringMatching(/^rejected/),
    });
  });

  test("a batch's tasks run on workers, each from the results that it comes after", async () => {
    const cwd = await repository.clone();
    world.model.on('batch first', write('first.txt', '1'));
    world.model.on('batch second', shell('cp first.txt second.txt'));
    const { tool } = await connectMcp(world, { cwd });
    const tasks = [
      { id: 'a', message: 'batch first' },
      { id: 'b', message: 'batch second', after: ['a'] },
    ];
    const { text } = await tool('dsh_batch', {
      tasks,
      checks: ['test -f second.txt'],
      queue: 'fleet',
      review: false,
    });
    expect(text).toContain('Applied to your folder');
    expect(read(cwd, 'second.txt')).toBe('1');
    const { tasks: queued } = await world.json(['task', 'list']);
    expect(queued.filter(({ preview }) => preview.startsWith('batch'))).toMatchObject([
      { worker: 'w0' },
      { worker: 'w0' },
    ]);
  });

  test("the worker's review comes back with its citations", async () => {
    const row = { number: 1, text: 'It greets', status: 'met', path: 'hi.txt', line: 1, quote: 'hello' };
    world.model.on('be reviewed', write('hi.txt', 'hello\n'));
    world.model.on('independent reviewer', call('structured_output', { requirements: [row] }));
    const args = ['run', 'be reviewed', '--queue', 'fleet', '--check', 'true', '--require', 'It greets'];
    expect(await world.json(args, { cwd: await repository.clone() })).toMatchObject({
      verdict: 'verified',
      evidence: { requirements: [{ status: 'met', citation: { path: 'hi.txt', line: 1 } }] },
    });
  });

  test('a change to a file that is ignored but tracked, and not yet pushed, comes back', async () => {
    const cwd = writeFiles(await repository.clone(), { 'pkg/.env': 'before\n' });
    await git(world, cwd, 'add', '--force', 'pkg/.env');
    world.model.on('edit the forced file', shell('echo after > pkg/.env'));
    const { verdict, run_id } = await run(cwd, 'edit the forced file', '--check', 'grep after pkg/.env');
    await world.cli(['apply', run_id]);
    expect([verdict, read(cwd, 'pkg/.env')]).toEqual(['verified', 'after\n']);
  });

  test('a question on a worker is left to the model', async () => {
    const questions = [{ id: 'db', question: 'Which database?' }];
    world.model.on('ask me', call('ask_user_question', { questions }), ({ last }) => say(last));
    const result = await run(await repository.clone(), 'ask me');
    expect(result).toMatchObject({
      state: 'completed',
      text: expect.stringContaining('Decide for yourself'),
    });
    expect(result.decided_for_user.reason).toBe('it ran on a worker');
  });

  test('cancelling the run stops the work on the worker', async () => {
    world.model.on('never ends', stall);
    const id = await send(await repository.clone(), 'never ends');
    await asked('never ends');
    expect((await world.json(['cancel', id])).run.state).toBe('cancelled');
    await eventually(async () => (await machines[0].json(['daemon', 'status'])).active_runs === 0);
    expect(await taskOf(id)).toMatchObject({ reason: 'cancelled' });
  });

  test('a repository that its owner did not allow is left waiting, and says so', async () => {
    const other = await (await createRepository(world, FILES)).clone();
    const id = await send(other, 'not allowed');
    await run(await repository.clone(), 'allowed, and sent later');
    expect(await taskOf(id)).toMatchObject({ state: 'pending', attempts: 0 });
    expect((await world.cli(['status', id])).stdout).toContain('No worker on the queue "fleet" that allows');
    await world.cli(['cancel', id]);
  });

  test('what cannot travel is refused with its cause', async () => {
    expect(await run(world.project(), 'no git')).toMatchObject({
      exit_code: 2,
      error: expect.stringContaining('not in a git repository'),
    });
    const cwd = await repository.clone();
    await git(world, cwd, 'commit', '--allow-empty', '-m', 'Only said to be pushed');
    await git(world, cwd, 'update-ref', 'refs/remotes/origin/main', 'HEAD');
    const lost = await run(cwd, 'lost commit');
    expect(lost).toMatchObject({ state: 'failed', error: expect.stringContaining('is on no branch') });
    expect((await world.json(['run', 'more', '--session', lost.session_id], { cwd })).error).toContain(
      'is on a worker',
    );
    expect((await machines[1].cli(['worker'])).stderr).toContain('give --repo');
    expect((await machines[1].cli(['worker', '--repo', 'missing'])).stderr).toContain(
      'Cannot read the repository',
    );
  });

  test('a machine with no key does not start as a worker', async () => {
    const keyless = await createMachine(world);
    const { exitCode, stderr } = await keyless.cli(['worker', '--repo', repository.origin], {
      env: { DEEPSEEK_API_KEY: undefined },
    });
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('DEEPSEEK_API_KEY')]);
  });

  test('a run is done once although both daemons are killed, and the sender is stopped and resumed', async () => {
    const letGo = held('sturdy');
    const id = await send(await repository.clone(), 'sturdy');
    await asked('sturdy');
    await Promise.all([killDaemon(world), killDaemon(machines[0])]);
    await eventually(async () => (await world.json(['status', id])).state === 'running');
    await world.cli(['daemon', 'stop']);
    letGo();
    expect(await world.json(['resume', id])).toMatchObject({
      state: 'completed',
      evidence: { changes: { created: [{ path: 'held.txt' }] } },
    });
    expect(await taskOf(id)).toMatchObject({ attempts: 1 });
  });

  test('SIGTERM hands the task back without using an attempt, and leaves nothing running', async () => {
    world.model.on('hand back', stall);
    const id = await send(await repository.clone(), 'hand back');
    await asked('hand back');
    expect((await worker.stop()).exitCode).toBe(0);
    expect(await taskOf(id)).toMatchObject({ state: 'pending', attempts: 0 });
    expect(await machines[0].json(['daemon', 'status'])).toMatchObject({ active_runs: 0 });
    await world.cli(['cancel', id]);
  });
});

test('a worker whose balance is used up stops, and leaves the task to the others', async () => {
  world.model.on('costs money', httpError(402, 'Insufficient Balance'));
  const id = await send(await repository.clone(), 'costs money');
  const args = ['worker', '--queue', 'fleet', '--repo', repository.origin];
  expect(await machines[0].cli(args, { timeout: 60_000 })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/balance is used up.*handed its tasks back/),
  });
  expect(await taskOf(id)).toMatchObject({ state: 'pending', attempts: 0 });
  await world.cli(['cancel', id]);
});

test('three workers lose one of their machines and then Postgres, and every task ends with exactly one accepted result', async () => {
  const workers = await Promise.all([0, 1, 2].map((index) => start(index, '--lease', '8s')));
  const cwd = await repository.clone();
  const names = ['A', 'B', 'C', 'D', 'E', 'F'].map((letter) => `chaos ${letter}`);
  const letGo = names.map(held);
  const ids = await Promise.all(names.map((name) => send(cwd, name)));
  await asked('chaos', 3);

  // Frozen first, so that it has no chance to hand its task back.
  const { pid, hosts } = await machines[0].json(['daemon', 'status']);
  process.kill(pid, 'SIGSTOP');
  await workers[0].stop('SIGKILL');
  for (const doomed of [pid, hosts[0].pid]) process.kill(doomed, 'SIGKILL');
  await postgres.crash();
  for (const release of letGo) release();
  await asked('chaos', 5);
  await postgres.start();

  for (const [index, id] of ids.entries()) {
    const result = await world.json(['wait', id]);
    expect(result).toMatchObject({ state: 'completed', remote: { worker: expect.stringMatching(/w[12]/) } });
    expect(read(result.isolation.copy, 'held.txt')).toBe(names[index]);
  }
  const tasks = await Promise.all(ids.map(taskOf));
  expect(tasks.some(({ attempts }) => attempts > 1)).toBe(true);
  const accepted = () => workers.flatMap(({ log }) => log().match(/t-\S+(?=: unverified)/g) ?? []).sort();
  await eventually(() => accepted().length >= tasks.length);
  expect(accepted()).toEqual(tasks.map(({ id }) => id).sort());
});
