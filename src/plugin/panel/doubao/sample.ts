import { useEffect } from 'react';
import type { DoubaoSettings } from '../../../doubao/settings.ts';
import type { DoubaoSample } from '../../../doubao/watch.ts';
import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { messageOf } from '../../../shared/errors.ts';
import { call } from '../api.ts';
import { createStore } from '../store.ts';

const STATE_EVERY_MS = 15 * SECOND;

export const sample = createStore<{ value?: DoubaoSample; error?: string }>({});

export const takeSample = (openMenus: boolean): Promise<void> =>
  call('panel_doubao_sample', { open_menus: openMenus }).then(
    (value) => sample.set({ value }),
    (error: unknown) => sample.set({ error: messageOf(error) }),
  );

/** Doubao announces nothing, so it is looked at on a timer, and only while this page is in view. */
export function useSampling({ target, port, sampleMinutes }: DoubaoSettings): void {
  useEffect(() => {
    const every = (ms: number, openMenus: boolean) => {
      const take = (): void => void (document.hidden || takeSample(openMenus));
      take();
      return setInterval(take, ms);
    };
    const timers = [
      every(STATE_EVERY_MS, false),
      ...(sampleMinutes > 0 ? [every(sampleMinutes * MINUTE, true)] : []),
    ];
    return () => {
      for (const timer of timers) clearInterval(timer);
      sample.set({});
    };
  }, [target, port, sampleMinutes]);
}
