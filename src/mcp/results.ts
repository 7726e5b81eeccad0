import type { CallToolResult } from '@modelcontextprotocol/server';
import type { z } from 'zod';
import type { Operation } from '../operations/operation.ts';
import { messageOf } from '../shared/errors.ts';
import { clip } from '../shared/text.ts';

export type Invoke = <Schema extends z.ZodObject, Output>(
  operation: Operation<Schema, Output>,
  input: object,
) => Promise<Output>;

const ERROR_LENGTH = 5000;

// Text only: given structured content too, the clients drop the text and pass on the longer JSON.
export function toolResult(operation: Operation, output: unknown): CallToolResult {
  const text = operation.render?.(output) ?? JSON.stringify(output ?? null);
  return { content: [{ type: 'text', text }], ...(operation.exitCode?.(output) === 1 && { isError: true }) };
}

// Codex shows a model no sign of `isError`, so the text says it.
export const toolError = (error: unknown): CallToolResult => ({
  content: [{ type: 'text', text: `Error: ${clip(messageOf(error), ERROR_LENGTH)}` }],
  isError: true,
});
