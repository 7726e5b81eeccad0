import { z } from 'zod';
import { ForemanError } from './errors.ts';
import { clip } from './text.ts';

const MAX_PROBLEMS = 3;

function describe(issue: z.core.$ZodIssue, schema: z.ZodType): string {
  const field = issue.path.join('.');
  if (issue.code === 'unrecognized_keys') {
    const known =
      field === '' && schema instanceof z.ZodObject
        ? Object.keys(schema.shape).join(', ') || 'none'
        : undefined;
    return `${field && `${field} has an `}unknown key ${clip(issue.keys.map((key) => `"${key}"`).join(', '), 200)}${known ? ` (known: ${known})` : ''}`;
  }
  if (issue.code === 'invalid_type') {
    const expected = issue.expected === 'int' ? 'whole number' : issue.expected;
    return issue.input === undefined
      ? `${field} is missing`
      : `${field || 'it'} must be ${/^[aeiou]/.test(expected) ? 'an' : 'a'} ${expected}`;
  }
  if (issue.code === 'invalid_value') return `${field} must be one of: ${issue.values.join(', ')}`;
  return `${field}${/^[a-z]/.test(issue.message) ? '' : ':'} ${clip(issue.message, 300)}`.trim();
}

/** Validates what a person or a model wrote. `source` names it in the error: a tool, a command or a file. */
export function parseStrictly<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  source: string,
): z.output<Schema> {
  const parsed = schema.safeParse(value, { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.slice(0, MAX_PROBLEMS).map((issue) => describe(issue, schema));
  throw new ForemanError('invalid_input', `${source}: ${problems.join('; ')}. Correct it and try again.`);
}
