import { stripVTControlCharacters, styleText } from 'node:util';
import { clip } from '../shared/text.ts';

const VERDICT_COLOURS = {
  verified: 'green',
  rejected: 'red',
  unverified: 'yellow',
  waiting: 'yellow',
} as const;

/** Text from a model or a file must not drive the user's terminal. */
export const plain = (text: string): string =>
  stripVTControlCharacters(text).replaceAll(/(?![\n\t])\p{Cc}/gu, '');

export const withColour = (text: string): string =>
  text
    .replace(/^(verified|rejected|unverified|waiting)\b/, (word) =>
      styleText(['bold', VERDICT_COLOURS[word as keyof typeof VERDICT_COLOURS]], word),
    )
    .replaceAll(/^ {2}\| .*$/gm, (line) => styleText('dim', line));

export function showProgress(line: string): void {
  const { stderr } = process;
  const text = plain(line);
  stderr.write(
    `${stderr.isTTY ? styleText('dim', `· ${clip(text, (stderr.columns || 100) - 3)}`, { stream: stderr }) : text}\n`,
  );
}

/** Undefined if the person leaves the prompt without deciding. */
export async function confirm(question: string): Promise<boolean | undefined> {
  const prompts = await import('@clack/prompts');
  const choice = await prompts.confirm({
    message: plain(question),
    initialValue: false,
    output: process.stderr,
  });
  return typeof choice === 'boolean' ? choice : undefined;
}
