// The plugin's half in Harness's page.
import { followDaemon } from './api.ts';
import { Badge } from './badge.tsx';
import type { PageContext } from './harness-page.ts';
import { followLanguage } from './language.ts';
import { harness, PANEL_ID } from './navigation.ts';
import { Page } from './page.tsx';
import { labelSenders } from './sender-label.tsx';

const BADGE_SLOT = 'sidebar.footer.action';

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
    const { slots } = context;
    harness.set(context);
    context.effect(addStyles);
    context.effect(() => followLanguage(context.locale));
    context.effect(() => labelSenders(slots));
    context.effect(followDaemon);
    slots.inject('main', () => slots.register({ name: 'main', key: PANEL_ID }, Page));
    slots.inject(BADGE_SLOT, () => slots.register({ name: BADGE_SLOT, id: PANEL_ID }, Badge));
  });
}
