import * as batch from './batch.ts';
import * as control from './control.ts';
import * as daemon from './daemon.ts';
import * as delegate from './delegate.ts';
import * as harness from './harness.ts';
import { operationsIn } from './operation.ts';
import * as outcome from './outcome.ts';
import * as usage from './usage.ts';

/** What a delegation needs. The faces start with only these, and load index.ts when asked for anything else. */
export const delegationOperations = operationsIn(delegate, batch, control, outcome, usage, harness, daemon);
