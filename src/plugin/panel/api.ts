import type { Backend } from '../../harness/host.ts';
import type { Overview } from '../../overview/types.ts';
import type { Notice } from '../../setup/notice.ts';
import { PANEL_ROUTE, type Calls, type Push } from '../panel-protocol.ts';
import { createStore } from './store.ts';

export const live = createStore<{
  overview?: Overview;
  backend?: Backend;
  stopped?: boolean;
  error?: string;
}>({});
export const notice = createStore<Notice | undefined>(undefined);

export async function call<Name extends keyof Calls>(
  name: Name,
  input: Calls[Name]['input'],
): Promise<Calls[Name]['output']> {
  const response = await fetch(`${PANEL_ROUTE}/${name}`, { method: 'POST', body: JSON.stringify(input) });
  if (response.ok) return response.json();
  const { error }: { error: string } = await response.json();
  throw new Error(error);
}

/** Listens only while the page is in view: a browser has six connections for all of Harness's tabs. */
export function followDaemon(): () => void {
  let events: EventSource | undefined;
  const listen = (): void => {
    events?.close();
    if (document.hidden) return;
    events = new EventSource(`${PANEL_ROUTE}/events`);
    events.onerror = () => live.set({ stopped: true });
    events.onmessage = ({ data }: MessageEvent<string>) => {
      const push: Push = JSON.parse(data);
      if ('notice' in push) notice.set(push.notice);
      else live.set(push);
    };
  };
  listen();
  document.addEventListener('visibilitychange', listen);
  return () => {
    document.removeEventListener('visibilitychange', listen);
    events?.close();
  };
}
