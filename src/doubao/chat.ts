import type { ElementHandle, Page } from 'puppeteer-core';
import { SECOND } from '../shared/duration.ts';
import { ForemanError } from '../shared/errors.ts';
import { SELECTORS, WORDS } from './anchors.ts';
import { press, see, type Seen } from './screen.ts';
import { until } from './until.ts';

const SUBMIT_MS = 12 * SECOND;
const SETTLE_EVERY_MS = 1.5 * SECOND;
const SETTLE_REPEATS = 2;

export interface Message {
  role: 'user' | 'assistant';
  text: string;
}

/** The messages that are drawn. Work mode draws only those near the view. */
export const readMessages = (page: Page): Promise<Message[]> =>
  page.$$eval(
    SELECTORS.message,
    (messages, { userMessage, assistantMessage, messageText }) =>
      messages.flatMap((message): Message[] => {
        const is = (selector: string): boolean =>
          message.matches(selector) || !!message.querySelector(selector);
        const text = [...message.querySelectorAll<HTMLElement>(messageText)]
          .map((part) => part.innerText.trim())
          .join('\n');
        return is(userMessage)
          ? [{ role: 'user', text }]
          : is(assistantMessage)
            ? [{ role: 'assistant', text }]
            : [];
      }),
    SELECTORS,
  );

async function findComposer(page: Page): Promise<ElementHandle> {
  const largest = async (): Promise<ElementHandle | undefined> => {
    let best: { handle?: ElementHandle; area: number } = { area: 0 };
    for (const handle of await page.$$(SELECTORS.composer)) {
      const box = await handle.boundingBox();
      if (box && box.width * box.height > best.area) best = { handle, area: box.width * box.height };
    }
    return best.handle;
  };
  const composer = await until(largest, { timeoutMs: 5 * SECOND });
  if (!composer)
    throw new ForemanError('unavailable', 'Doubao shows no message box. Open a chat in it and try again.');
  return composer;
}

const textIn = (composer: ElementHandle): Promise<string> =>
  composer.evaluate((element) =>
    (element instanceof HTMLTextAreaElement
      ? element.value
      : element instanceof HTMLElement
        ? element.innerText
        : ''
    ).trim(),
  );

/** The editor drops changes made to its DOM, so text goes in as typed input. */
async function fill(page: Page, text: string): Promise<void> {
  const composer = await findComposer(page);
  await composer.focus();
  if ((await textIn(composer)) !== '') {
    await page.keyboard.press('a', { commands: ['selectAll'], text: '' });
    await page.keyboard.press('Backspace');
  }
  if (text !== '') await page.keyboard.sendCharacter(text);
}

async function pressSend(page: Page): Promise<Seen> {
  for (const selector of [SELECTORS.send, SELECTORS.otherSend]) {
    if ((await see(page, selector)).length > 0) return press(page, 'its send button', selector);
  }
  return press(page, 'its send button', `${SELECTORS.send}, button`, WORDS.send);
}

const sentIn = (messages: Message[]): Message[] => messages.filter(({ role }) => role === 'user');

async function submit(page: Page): Promise<void> {
  const before = sentIn(await readMessages(page));
  await pressSend(page);
  // Waiting for the message itself keeps a `wait` that follows from taking the previous reply for the new one.
  const after = await until(
    async () => {
      const now = sentIn(await readMessages(page));
      return (now.length > before.length || now.at(-1)?.text !== before.at(-1)?.text) && now;
    },
    { timeoutMs: SUBMIT_MS, everyMs: 250 },
  );
  if (!after && (await textIn(await findComposer(page))) !== '') {
    throw new ForemanError(
      'unavailable',
      'Doubao did not take the message within 12s. It may still be answering.',
    );
  }
  const added = after?.slice(before.length) ?? [];
  if (added.length > 1 && added.at(-1)?.text === added.at(-2)?.text) {
    throw new ForemanError(
      'conflict',
      'Doubao shows the message more than once. Look at the chat before sending again.',
    );
  }
}

/** Sends `text` alone. Whatever the user had typed is put back afterwards. */
export async function sendMessage(page: Page, text: string): Promise<void> {
  const draft = await textIn(await findComposer(page));
  try {
    await fill(page, text);
    if ((await textIn(await findComposer(page))) === '') {
      throw new ForemanError(
        'unavailable',
        "Doubao's message box did not take the text. Try again once it has loaded.",
      );
    }
    await submit(page);
  } finally {
    await fill(page, draft);
  }
}

export interface Expectation {
  timeoutMs: number;
  /** A reply without this text is not the last word, unless it is `acceptLength` characters long. */
  expect?: string;
  acceptLength?: number;
  signal?: AbortSignal;
}

/** The reply once it has stopped growing; undefined if the time runs out first. */
export function waitForReply(
  page: Page,
  { timeoutMs, expect = '', acceptLength = Infinity, signal }: Expectation,
): Promise<string | undefined> {
  let previous = '';
  let repeats = 0;
  return until(
    async () => {
      const last = (await readMessages(page)).at(-1);
      const text = last?.role === 'assistant' && !WORDS.placeholder.test(last.text) ? last.text : '';
      repeats = text === previous ? repeats + 1 : 0;
      previous = text;
      const wanted = text !== '' && (text.includes(expect) || text.length >= acceptLength);
      return wanted && repeats >= SETTLE_REPEATS && text;
    },
    { timeoutMs, everyMs: SETTLE_EVERY_MS, signal },
  );
}
