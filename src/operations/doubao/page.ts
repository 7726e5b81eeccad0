// The commands that act on the chat page, behind the preflight.
import type { Page } from 'puppeteer-core';
import { z } from 'zod';
import type { Endpoint } from '../../doubao/endpoint.ts';
import type { AnchorProbe } from '../../doubao/inspect.ts';
import type { Gate, Refusal } from '../../doubao/preflight.ts';
import { EXIT, renderMessages, unlessRefused } from '../../doubao/render.ts';
import { formatDuration, MINUTE } from '../../shared/duration.ts';
import { ForemanError } from '../../shared/errors.ts';
import { duration, identifier, nonBlank } from '../../shared/fields.ts';
import { doubaoOperation, gateFields, gateOf, MAX_MESSAGE_CHARS } from './fields.ts';

const chat = () => import('../../doubao/chat.ts');
const inspect = () => import('../../doubao/inspect.ts');

async function lookAtPage<T>(gate: Gate, use: (page: Page) => Promise<T>): Promise<T | Refusal> {
  const { passGate } = await import('../../doubao/preflight.ts');
  const { withPage } = await import('../../doubao/connection.ts');
  return (await passGate(gate)) ?? withPage(gate.target, use);
}

async function actOnPage(gate: Gate, act: (page: Page) => Promise<void>): Promise<{ ok: true } | Refusal> {
  const { inTurn } = await import('../../doubao/connection.ts');
  return (await inTurn(gate.target, () => lookAtPage(gate, act))) ?? { ok: true };
}

export const doubaoSend = doubaoOperation({
  name: 'doubao_send',
  description: "Send a message in Doubao's open chat.",
  input: z.strictObject({ text: nonBlank(MAX_MESSAGE_CHARS), ...gateFields }),
  effect: 'changes',
  commands: [{ name: 'doubao send', arguments: ['[text...]'], stdin: 'text' }],
  handle: ({ text, ...input }, context) =>
    actOnPage(gateOf(input, context), async (page) => (await chat()).sendMessage(page, text)),
  ...unlessRefused<{ ok: true }>(() => 'sent'),
});

export const doubaoWait = doubaoOperation({
  name: 'doubao_wait',
  description: 'Wait until Doubao has finished its reply, and print it.',
  input: z.strictObject({
    timeout: duration('ms').prefault(2 * MINUTE),
    expect: nonBlank(1000).optional().describe('Go on waiting until the reply contains this'),
    accept_length: z.int().min(1).optional().describe('Or until it has this many characters'),
    ...gateFields,
  }),
  effect: 'changes',
  commands: [{ name: 'doubao wait', arguments: ['[timeout]'] }],
  handle: ({ timeout: timeoutMs, expect, accept_length: acceptLength, ...input }, context) =>
    lookAtPage(gateOf(input, context), async (page) => {
      const reply = await (
        await chat()
      ).waitForReply(page, { timeoutMs, expect, acceptLength, signal: context.signal });
      return {
        ok: reply !== undefined,
        text: reply ?? `No finished reply within ${formatDuration(timeoutMs)}.`,
      };
    }),
  ...unlessRefused<{ ok: boolean; text: string }>(
    ({ text }) => text,
    ({ ok }) => (ok ? EXIT.ok : EXIT.unverified),
  ),
});

export const doubaoRead = doubaoOperation({
  name: 'doubao_read',
  description: "Print the last messages of Doubao's open chat.",
  input: z.strictObject({ count: z.int().min(1).default(6), ...gateFields }),
  effect: 'changes',
  commands: [{ name: 'doubao read', arguments: ['[count]'] }],
  handle: ({ count, ...input }, context) =>
    lookAtPage(gateOf(input, context), async (page) => ({
      messages: (await (await chat()).readMessages(page)).slice(-count),
    })),
  ...unlessRefused(renderMessages),
});

export const doubaoTargets = doubaoOperation({
  name: 'doubao_targets',
  description: 'List the pages behind the debug port.',
  input: z.strictObject(gateFields),
  effect: 'changes',
  commands: [{ name: 'doubao targets' }],
  // Never refused by the preflight: this is how one finds the page that it is missing.
  async handle(input, context): Promise<Pick<Endpoint, 'targets'>> {
    const { port } = gateOf(input, context).target;
    const endpoint = await (await import('../../doubao/endpoint.ts')).probeEndpoint(port);
    if (endpoint) return { targets: endpoint.targets };
    throw new ForemanError(
      'unavailable',
      `No browser answers on port ${port}. Run \`dsh-foreman doubao doctor\`.`,
    );
  },
  render: ({ targets }) => targets.map(({ type, url, title }) => `${type}\t${url}\t${title}`).join('\n'),
});

export const doubaoProbe = doubaoOperation({
  name: 'doubao_probe',
  description: "Show what each of our selectors finds in Doubao's page.",
  input: z.strictObject(gateFields),
  effect: 'changes',
  commands: [{ name: 'doubao probe' }],
  handle: (input, context) =>
    lookAtPage(gateOf(input, context), async (page) => ({
      anchors: await (await inspect()).probeAnchors(page),
    })),
  ...unlessRefused<{ anchors: AnchorProbe[] }>(({ anchors }) =>
    anchors
      .map(
        ({ anchor, visible, x, y, text }) =>
          `${anchor}: ${visible}${visible > 0 ? ` at ${x},${y} ${text}` : ''}`,
      )
      .join('\n'),
  ),
});

export const doubaoClick = doubaoOperation({
  name: 'doubao_click',
  description: "Click a point of Doubao's page.",
  input: z.strictObject({ x: z.number().min(0), y: z.number().min(0), ...gateFields }),
  effect: 'changes',
  commands: [{ name: 'doubao click', arguments: ['<x>', '<y>'] }],
  handle: ({ x, y, ...input }, context) =>
    actOnPage(gateOf(input, context), (page) => page.mouse.click(x, y)),
  ...unlessRefused<{ ok: true }>(() => 'clicked'),
});

const held = z.boolean().default(false).describe('Hold this key down');

export const doubaoKey = doubaoOperation({
  name: 'doubao_key',
  description: "Press a key, such as Enter or Escape, in Doubao's page.",
  input: z.strictObject({ key: identifier, ctrl: held, shift: held, alt: held, meta: held, ...gateFields }),
  effect: 'changes',
  commands: [{ name: 'doubao key', arguments: ['<key>'] }],
  handle: ({ key, ctrl, shift, alt, meta, ...input }, context) =>
    actOnPage(gateOf(input, context), async (page) =>
      (await inspect()).pressKey(page, key, { Control: ctrl, Shift: shift, Alt: alt, Meta: meta }),
    ),
  ...unlessRefused<{ ok: true }>(() => 'pressed'),
});

export const doubaoEval = doubaoOperation({
  name: 'doubao_eval',
  description: "Evaluate JavaScript in Doubao's page.",
  input: z.strictObject({ script: nonBlank(MAX_MESSAGE_CHARS), ...gateFields }),
  effect: 'changes',
  commands: [{ name: 'doubao eval', arguments: ['[script...]'], stdin: 'script' }],
  handle: ({ script, ...input }, context) =>
    lookAtPage(gateOf(input, context), async (page) => ({ value: (await page.evaluate(script)) ?? null })),
  ...unlessRefused<{ value: unknown }>(({ value }) =>
    typeof value === 'string' ? value : JSON.stringify(value),
  ),
});
