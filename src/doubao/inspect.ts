// For finding out what a new version of the app has changed.
import type { KeyInput, Page } from 'puppeteer-core';
import { clip, oneLine } from '../shared/text.ts';
import { SELECTORS } from './anchors.ts';
import { see, type Seen } from './screen.ts';

/** How many elements an anchor finds, and where the last of them is. */
export interface AnchorProbe extends Partial<Seen> {
  anchor: string;
  visible: number;
}

export function probeAnchors(page: Page): Promise<AnchorProbe[]> {
  return Promise.all(
    Object.entries(SELECTORS).map(async ([anchor, selector]) => {
      const seen = await see(page, selector);
      const last = seen.at(-1);
      return {
        anchor,
        visible: seen.length,
        ...(last && { text: clip(oneLine(last.text), 60), x: Math.round(last.x), y: Math.round(last.y) }),
      };
    }),
  );
}

const MODIFIERS = ['Control', 'Shift', 'Alt', 'Meta'] as const;

export async function pressKey(
  page: Page,
  key: string,
  held: Record<(typeof MODIFIERS)[number], boolean>,
): Promise<void> {
  const modifiers = MODIFIERS.filter((modifier) => held[modifier]);
  for (const modifier of modifiers) await page.keyboard.down(modifier);
  try {
    // Puppeteer refuses a name that it does not know.
    await page.keyboard.press(key as KeyInput);
  } finally {
    for (const modifier of modifiers) await page.keyboard.up(modifier);
  }
}
