import { z } from 'zod';

/** One input field as JSON Schema describes it, with our own notes from `.meta()`. */
export interface Field {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  items?: Field;
  anyOf?: Field[];
  properties?: Record<string, Field>;
  required?: string[];
  /** The description that MCP's catalog shows. Without one, the default tools show none. */
  brief?: string;
  unlisted?: boolean;
  /** A switch for which false means more than none, so it also has a `--no-` flag. */
  undoable?: boolean;
  /** It is a duration, and this is the unit of a bare number. */
  duration?: string;
}

export const describeInput = (input: z.ZodObject): Field =>
  z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' }) as Field;

export const isRequired = (field: z.core.$ZodType): boolean => !z.safeParse(field, undefined).success;
