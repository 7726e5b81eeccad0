import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { call } from './scripted-model.ts';
import { createWorld } from './world.ts';

/** One world for the enclosing file or `describe`. The object is filled in before its tests run. */
export function sharedWorld(env) {
  const world = {};
  beforeAll(async () => void Object.assign(world, await createWorld(env)));
  afterAll(() => world.close());
  return world;
}

/** A model step that answers only when the test lets it. `reached` resolves when the model is asked. */
export function gate(reply) {
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  return {
    reached: reached.promise,
    open: opened.resolve,
    async step() {
      reached.resolve();
      await opened.promise;
      return reply;
    },
  };
}

export const read = (folder, path) => readFileSync(join(folder, path), 'utf8');
export const paths = (changes) => changes.map(({ path }) => path);

export const subagent = (prompt) => call('subagent', { description: 'A part of the task', prompt });
export const ask = (...questions) => call('ask_user_question', { questions });
export const reviewed = (requirements, flags) =>
  call('structured_output', {
    requirements: requirements.map((row, index) => ({ number: index + 1, text: 'It is done', ...row })),
    flags,
  });

/** How many `sleep SECONDS` are running. Each test uses its own number. */
export const sleepers = (seconds) =>
  execFileSync('ps', ['-A', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.trim() === `sleep ${seconds}`).length;

export const isRunning = (pid) =>
  execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' })
    .split('\n')
    .some((line) => new RegExp(`^\\s*${pid}\\s+[^Z\\s]`).test(line));
