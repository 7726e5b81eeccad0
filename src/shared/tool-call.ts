/** The arguments of a worker's tool call. A long input arrives cut short, and then its first strings are kept. */
export function argumentsOf(input: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(input) };
  } catch {
    return Object.fromEntries(
      [...input.matchAll(/"(\w+)": ?"([^"\\]*)"/g)].map(([, key, value]) => [key, value]),
    );
  }
}

/** A tool call in a few words: `write src/app.ts`. */
export function describeCall(
  name: string,
  { file_path, command, pattern, url, description }: Record<string, unknown>,
): string {
  const subject = [file_path, command, pattern, url, description].find((value) => typeof value === 'string');
  return subject === undefined ? name : `${name} ${subject}`;
}
