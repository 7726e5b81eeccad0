// What a face needs to show a whole conversation, beside the operations on runs.
import { z } from 'zod';
import { identifier, path } from '../shared/fields.ts';
import { operation } from './operation.ts';

export const openSession = operation({
  name: 'open_session',
  description:
    'Open a new session, or find one, and optionally switch its model. Returns the models to choose from.',
  input: z.strictObject({
    session_id: identifier.optional(),
    cwd: path.optional(),
    model: identifier.optional(),
    reasoning_effort: identifier.optional(),
  }),
  effect: 'changes',
  handle: async (input, context) => (await import('../runs/conversation.ts')).openSession(input, context),
});

export const streamSession = operation({
  name: 'stream_session',
  description:
    "Report an empty line, then each event of a session's runs as a line of JSON, until the caller stops.",
  input: z.strictObject({ session_id: identifier }),
  effect: 'reads',
  handle: async ({ session_id }, context) =>
    (await import('../runs/conversation.ts')).streamSession(session_id, context),
});
