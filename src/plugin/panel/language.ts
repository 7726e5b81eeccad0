import type { PageContext } from './harness-page.ts';
import { createStore } from './store.ts';
import { en, type Words } from './words/en.ts';
import { zh } from './words/zh.ts';

const words = createStore<Words>(en);

export const useWords = words.use;

/** Follows Harness's own language setting. Returns the function that stops. */
export function followLanguage(locale: PageContext['locale']): () => void {
  const update = (): void => words.set(locale.getSnapshot().active.startsWith('zh') ? zh : en);
  update();
  return locale.subscribe(update);
}
