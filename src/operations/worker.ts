import { hostname } from 'node:os';
import { z } from 'zod';
import { DEFAULT_QUEUE } from '../queue/limits.ts';
import { SECOND } from '../shared/duration.ts';
import { oneLine } from '../shared/text.ts';
import { duration, identifier, path, queueName } from '../shared/fields.ts';
import { operation } from './operation.ts';

const GIT_CREDENTIALS = /^(SSH_AUTH_SOCK|GIT_(SSH\w*|ASKPASS|SSL_\w+|CONFIG_\w+))$/;
const lease = duration('s').refine((ms) => ms >= SECOND, 'must be at least 1s');

const workerOptions = z.strictObject({
  repositories: z
    .array(path)
    .max(100)
    .prefault([])
    .refine(
      (list) => list.length > 0,
      'must name what this worker may run: give --repo with a URL or a folder',
    )
    .describe('A repository whose tasks it may run: a URL, or a folder'),
  queue: queueName.default(DEFAULT_QUEUE).describe('The queue to take from'),
  name: identifier.optional().describe("Its name in results (default: this machine's)"),
  parallel: z.int().min(1).max(64).default(1).describe('How many tasks it runs at once'),
  lease: lease.prefault('2m').describe('How long after this machine goes silent its tasks are offered again'),
});

const workerRequest = workerOptions.extend({
  name: identifier,
  lease: z.number(),
  git_env: z.record(z.string(), z.string()),
});

export type WorkerRequest = z.output<typeof workerRequest>;

export const workerLoop = operation({
  name: 'worker_loop',
  description: 'Claim and run tasks for as long as the caller stays.',
  input: workerRequest,
  effect: 'destroys',
  repeatable: true,
  handle: async (request, context) => (await import('../queue/fleet/worker.ts')).runWorker(request, context),
});

export const worker = operation({
  name: 'worker',
  description:
    "Run a queue's tasks on this machine's Harness. SIGTERM or Ctrl-C hands unfinished ones back and exits.",
  input: workerOptions,
  effect: 'destroys',
  commands: [{ name: 'worker', flags: { repositories: '--repo <repository>' } }],
  async handleLocally({ name = hostname(), ...options }, { call, signal }) {
    const credentials = Object.entries(process.env).filter(([variable]) => GIT_CREDENTIALS.test(variable));
    // A service's log is no terminal, and needs these lines all the same.
    const report = (line: string) => console.error(`${new Date().toISOString()} ${oneLine(line)}`);
    await call(
      workerLoop,
      { ...options, name, git_env: Object.fromEntries(credentials) as Record<string, string> },
      { report },
    ).catch((error: unknown) => {
      // Being told to stop is no failure, even while starting, or together with the daemon.
      if (!signal.aborted) throw error;
    });
  },
});
