// The plugin's half in Harness's page.
import type { PageContext } from './harness-page.ts';
import { followLanguage } from './language.ts';
import { labelSenders } from './sender-label.tsx';

/** The text of panel.css, put here by the build. */
declare const PANEL_CSS: string;

function addStyles(): () => void {
  const style = Object.assign(document.createElement('style'), { textContent: PANEL_CSS });
  document.head.append(style);
  return () => style.remove();
}

export function apply(root: PageContext): void {
  // Asked for here and not by an `inject` export, so that a page which lacks a service still boots.
  root.inject(['slots', 'locale'], (context) => {
    context.effect(addStyles);
    context.effect(() => followLanguage(context.locale));
    context.effect(() => labelSenders(context.slots));
  });
}
