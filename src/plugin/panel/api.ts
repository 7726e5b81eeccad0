import type { Overview } from '../../overview/types.ts';
import type { Notice } from '../../setup/notice.ts';
import { messageOf } from '../../shared/errors.ts';
import { PANEL_ROUTE, type Call, type CallName, type Push } from '../panel-protocol.ts';
import { createStore } from './store.ts';

export const live = createStore<{ overview?: Overview; stopped?: boolean; error?: string }>({});
export const notice = createStore<Notice | undefined>(undefined);

async function post<Output>(name: string, input: unknown): Promise<Output> {
  const response = await fetch(`${PANEL_ROUTE}/${name}`, { method: 'POST', body: JSON.stringify(input) });
  if (response.ok) return response.json();
  const { error }: { error: string } = await response.json();
  throw new Error(error);
}

export const call = <Name extends CallName>(
  name: Name,
  input: Call<Name>['input'],
): Promise<Call<Name>['output']> => post(name, input);

export const startDaemon = (): Promise<unknown> =>
  post('start', {}).catch((error: unknown) => live.set({ stopped: true, error: messageOf(error) }));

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
  void startDaemon();
  document.addEventListener('visibilitychange', listen);
  return () => {
    document.removeEventListener('visibilitychange', listen);
    events?.close();
  };
}
