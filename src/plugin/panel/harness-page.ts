// The parts of Harness's page that the panel uses.
import type { ComponentType } from 'react';

export interface SlotEntry {
  options: { key?: string };
  component: unknown;
}

export interface Slots {
  /** Runs `register` while the slot exists, which on another version of Harness may be never. */
  inject(slot: string, register: () => () => void): void;
  register<Props>(
    options: { name: string; id?: string; key?: string },
    component: ComponentType<Props>,
  ): () => void;
  entries(slot: string): readonly SlotEntry[];
  subscribe(slot: string, listener: () => void): () => void;
}

export interface PageContext {
  inject(services: string[], use: (context: PageContext) => void): void;
  effect(start: () => () => void): void;
  get(service: 'layout'): { selectPanel(id: string): void } | undefined;
  get(service: 'uiWorkspace'): { openSession(sessionId: string): void } | undefined;
  slots: Slots;
  locale: { getSnapshot(): { active: string }; subscribe(listener: () => void): () => void };
}
