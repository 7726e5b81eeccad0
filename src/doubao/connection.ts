import type { Page } from 'puppeteer-core';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { APPS } from './anchors.ts';
import { launchFlags, locateApp, portWarning } from './app.ts';
import { probeEndpoint, type Endpoint } from './endpoint.ts';
import type { Target } from './target.ts';

export type Reach =
  | { state: 'connected'; endpoint: Endpoint }
  | { state: 'not_running' | 'no_port' | 'no_page'; advice: string };

/** Whether the chat page can be reached and, if not, which link is missing. */
export async function reach(target: Target): Promise<Reach> {
  const { port, match } = target;
  const { title, program } = APPS[target.app];
  const endpoint = await probeEndpoint(port);
  if (endpoint?.targets.some(({ type, url }) => type === 'page' && url.includes(match))) {
    return { state: 'connected', endpoint };
  }
  if (endpoint) {
    const advice = `Port ${port} answers, but has no page whose address contains "${match}". Open a chat in ${title}, or pass --match.`;
    return { state: 'no_page', advice };
  }
  const { pids, executable = program } = await locateApp(target);
  const command = `"${executable}" ${launchFlags(target).join(' ')}`;
  return pids.length > 0
    ? {
        state: 'no_port',
        advice: `${title} is running without debug port ${port}. Quit it and start: ${command}\n${portWarning(port)}`,
      }
    : { state: 'not_running', advice: `${title} is not running. Start: ${command}\n${portWarning(port)}` };
}

/** Lends the chat page to `use`, then lets go of the app without closing it. */
export async function withPage<T>(target: Target, use: (page: Page) => Promise<T>): Promise<T> {
  const reached = await reach(target);
  if (reached.state !== 'connected') throw new ForemanError('unavailable', reached.advice);
  const { connect } = await import('puppeteer-core');
  const browser = await connect({
    browserWSEndpoint: reached.endpoint.socketUrl,
    // Without these, attaching would resize the user's window and record its traffic.
    defaultViewport: null,
    networkEnabled: false,
    protocolTimeout: 20 * SECOND,
    targetFilter: (candidate) => candidate.url().includes(target.match),
  });
  try {
    const page = await browser
      .targets()
      .find((candidate) => String(candidate.type()) === 'page')
      ?.page();
    if (!page) throw new ForemanError('unavailable', 'The chat page closed as we attached to it. Try again.');
    return await use(page);
  } finally {
    await browser.disconnect();
  }
}

const turns = new Map<number, Promise<unknown>>();

/** Work that clicks or types goes one at a time per app, since a click closes the menu that another has opened. */
export function inTurn<T>({ port }: Target, work: () => Promise<T>): Promise<T> {
  const turn = Promise.allSettled([turns.get(port)]).then(work);
  turns.set(port, turn);
  return turn;
}
