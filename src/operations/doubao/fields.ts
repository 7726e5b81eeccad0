import { z } from 'zod';
import type { Gate } from '../../doubao/preflight.ts';
import { appId, port } from '../../doubao/settings.ts';
import { resolveTarget } from '../../doubao/target.ts';
import { nonBlank } from '../../shared/fields.ts';
import { operation, type DaemonContext } from '../operation.ts';
import { queueOf } from '../tasks.ts';

/** Exit code 2 means a timeout here. None of these is a mere read: each reaches into the user's signed-in app. */
export const doubaoOperation: typeof operation = (definition) =>
  operation({ ...definition, usageExitCode: 1 });

export const MAX_MESSAGE_CHARS = 100_000;

export const targetFields = {
  target: appId.optional().describe('Doubao (the default) or Doubao Work'),
  port: port.optional().describe("The app's debug port on this machine"),
  match: nonBlank(200).optional().describe("Part of the chat page's address"),
};

export const assumedMode = z.enum(['chat', 'work', 'unknown']).optional().describe('Take this for the mode');

export const gateFields = {
  ...targetFields,
  mode: assumedMode,
  preflight: z.boolean().default(true).describe('Check first that the app is ready'),
  force: z.boolean().default(false).describe('Go on although it is not, and log that'),
};

export const gateOf = (
  input: Partial<z.output<z.ZodObject<typeof gateFields>>>,
  context: DaemonContext,
): Gate => ({
  target: resolveTarget(input, context.caller.env),
  home: context.services.home,
  openQueue: () => queueOf(context),
  signal: context.signal,
  mode: input.mode,
  preflight: input.preflight,
  force: input.force,
});
