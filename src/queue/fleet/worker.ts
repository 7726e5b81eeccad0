// A machine's Harness as a puller. It lives in the daemon for as long as the `worker` command stays connected.
import { once } from 'node:events';
import { mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { hashOf } from '../../evidence/snapshots/objects.ts';
import { chooseModel } from '../../harness/models.ts';
import type { DaemonContext } from '../../operations/operation.ts';
import type { WorkerRequest } from '../../operations/worker.ts';
import { assertDepth } from '../../runs/admission.ts';
import { ForemanError } from '../../shared/errors.ts';
import { PRIVATE_FOLDER } from '../../shared/home.ts';
import { Assignment, type Workshop } from './assignment.ts';
import { absoluteSource } from './git.ts';
import { Repositories } from './repositories.ts';

/** The claims that some worker of this daemon has in hand. */
const inHand = new Set<string>();

async function openWorkshop(
  request: WorkerRequest,
  context: DaemonContext,
  retire: Workshop['retire'],
): Promise<Workshop> {
  const { services, caller, signal } = context;
  assertDepth(caller);
  const folder = join(realpathSync.native(services.home), 'worker');
  const repositories = new Repositories(join(folder, 'mirrors'), { ...caller.env, ...request.git_env });
  for (const source of request.repositories)
    await repositories.allow(absoluteSource(source, caller.folder), signal);
  const tasks = await services.queues.of(caller);
  // A worker with no Harness or no key would fail every task on the queue.
  const { hosts } = services;
  const catalog = await hosts.using(hosts.acquire(caller), (host) => host.call('catalog', {}));
  const { provider } = chooseModel(catalog, catalog.default, {}, caller.env);
  const claimsFolder = join(
    folder,
    hashOf(JSON.stringify([tasks.engine.location, request.queue, repositories.names])).slice(0, 8),
  );
  mkdirSync(claimsFolder, PRIVATE_FOLDER);
  return {
    context,
    tasks,
    repositories,
    claimsFolder,
    provider,
    retire,
    name: request.name,
    leaseMs: request.lease,
  };
}

/** Claims and runs tasks until the caller leaves, and then hands back those that are unfinished. */
export async function runWorker(request: WorkerRequest, outer: DaemonContext): Promise<void> {
  const ending = new AbortController();
  const signal = AbortSignal.any([outer.signal, ending.signal]);
  const retire = (cause: string) =>
    ending.abort(
      new ForemanError('unavailable', `${cause} This worker has handed its tasks back and stopped.`),
    );
  const shop = await openWorkshop(request, { ...outer, signal }, retire);
  const { tasks, repositories, name, leaseMs } = shop;
  const { queue } = request;
  const { report, services } = outer;

  async function attend(claim: string): Promise<void> {
    const [id = '', lease = ''] = claim.split('.');
    inHand.add(claim);
    try {
      report(`${id}: started`);
      report(`${id}: ${await new Assignment(shop, id, lease).carryOut()}`);
    } finally {
      inHand.delete(claim);
    }
  }

  async function pull(): Promise<void> {
    const wanted = {
      holder: name,
      worker: name,
      queue,
      repositories: repositories.names,
      leaseMs,
      waitMs: Infinity,
      signal,
      report,
    };
    while (!signal.aborted && !services.runs.isStopping) {
      const claim = await tasks.claim(wanted);
      if (claim) await attend(`${claim.id}.${claim.lease}`);
    }
    // When the daemon stops, the command loses its connection, and carries on with the next daemon.
    if (!signal.aborted) await once(signal, 'abort');
  }

  report(
    `${name} is taking runs from "${queue}" at ${tasks.engine.location}, for ${repositories.names.join(', ')}`,
  );
  const leftOver = readdirSync(shop.claimsFolder).filter((claim) => !inHand.has(claim));
  const slots = Array.from({ length: Math.max(request.parallel, leftOver.length) }, async (_, slot) => {
    const claim = leftOver[slot];
    if (claim) await attend(claim);
    if (slot < request.parallel) await pull();
  });
  try {
    await Promise.all(slots);
    ending.signal.throwIfAborted();
  } finally {
    ending.abort();
    await Promise.allSettled(slots);
  }
}
