// What a sender and a worker tell each other, as the attachments of a task.
import { z } from 'zod';
import { sendRequest } from '../../operations/send-request.ts';
import type { Ending, Evidence, Run } from '../../runs/run.ts';
import { ForemanError } from '../../shared/errors.ts';
import { parseStrictly } from '../../shared/strict-input.ts';
import { patchSchema, relativePath } from './patch.ts';

/** Raised whenever either message changes shape. */
const FORMAT = 1;

const milliseconds = z.number().nonnegative().optional();

/** The options that a sender may set. The folder, the session and the deadline are never its to choose. */
const travelling = z.object({
  ...sendRequest.pick({
    checks: true,
    requirements: true,
    model: true,
    reasoning_effort: true,
    scope: true,
    repair: true,
    repair_model: true,
    review: true,
    check: true,
    baseline: true,
    read_only: true,
    team: true,
    title: true,
    max_tokens: true,
  }).shape,
  no_progress: milliseconds,
  check_timeout: milliseconds,
  job_wait: milliseconds,
});

export type TravellingOptions = z.output<typeof travelling>;
export const travellingOptions = (request: object): TravellingOptions => travelling.parse(request);

const orderSchema = z.object({
  commit: z.string().regex(/^([\da-f]{40}|[\da-f]{64})$/),
  /** Where in the repository to work, if not at its top. */
  folder: relativePath.optional(),
  patch: patchSchema,
  options: travelling,
  sender: z.string(),
  depth: z.int().nonnegative(),
});

export type Order = z.output<typeof orderSchema>;

/** The sender works the changes out from the patch itself. */
type Findings = Pick<
  Run,
  'id' | 'model' | 'modelSource' | 'dshVersion' | 'transcript' | 'goal' | 'decidedForUser'
> & {
  ending: Ending;
  evidence: Omit<Evidence, 'changes' | 'personChanges'>;
};

const deliverySchema = z.object({
  patch: patchSchema,
  findings: z.custom<Findings>((value) => value instanceof Object),
});

export type Delivery = z.output<typeof deliverySchema>;

export const pack = (message: Order | Delivery): string => JSON.stringify({ format: FORMAT, ...message });

function unpack<Schema extends z.ZodType>(
  schema: Schema,
  text: string | undefined,
  name: string,
): z.output<Schema> {
  const message = JSON.parse(text ?? '{}') as { format?: number };
  if (message.format === FORMAT) return parseStrictly(schema, message, name);
  throw new ForemanError(
    'conflict',
    `${name} is from another version of dsh-foreman. Use the same one on every machine.`,
  );
}

export const unpackOrder = (text: string | undefined): Order => unpack(orderSchema, text, 'The task');
export const unpackDelivery = (text: string): Delivery => unpack(deliverySchema, text, "The worker's result");
