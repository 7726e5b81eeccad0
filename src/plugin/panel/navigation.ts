import type { PageContext } from './harness-page.ts';
import { createStore } from './store.ts';

export const PANEL_ID = 'dsh-foreman';
export const TABS = ['runs', 'status', 'doubao'] as const;

export const place = createStore<{ tab: (typeof TABS)[number]; itemId?: string }>({ tab: 'runs' });
export const harness = createStore<PageContext | undefined>(undefined);

export function openPanel(where: ReturnType<typeof place.get>): void {
  place.set(where);
  harness.get()?.get('layout')?.selectPanel(PANEL_ID);
}

export const openSession = (sessionId: string): void =>
  harness.get()?.get('uiWorkspace')?.openSession(sessionId);
