import * as ask from './ask.ts';
import * as connector from './connector.ts';
import * as callbacks from './callbacks.ts';
import * as conversation from './conversation.ts';
import { delegationOperations } from './delegation-topics.ts';
import * as doctor from './doctor.ts';
import * as doubaoDispatch from './doubao/dispatch.ts';
import * as doubaoPage from './doubao/page.ts';
import * as doubaoReadings from './doubao/readings.ts';
import * as doubaoStatus from './doubao/status.ts';
import * as installation from './installation.ts';
import { operationsIn, type Operation } from './operation.ts';
import * as panel from './panel.ts';
import * as serve from './serve.ts';
import * as setup from './setup.ts';
import * as taskImport from './task-import.ts';
import * as taskStatus from './task-status.ts';
import * as tasks from './tasks.ts';
import * as worker from './worker.ts';
import * as turns from './turns.ts';

/** Everything that can be asked, in the order of the help and the reference pages. */
export const operations: Operation[] = [
  ...delegationOperations,
  ...operationsIn(
    turns,
    callbacks,
    conversation,
    setup,
    doctor,
    installation,
    tasks,
    taskImport,
    taskStatus,
    connector,
    ask,
    serve,
    worker,
    doubaoReadings,
    doubaoPage,
    doubaoDispatch,
    doubaoStatus,
    panel,
  ),
];

export const operationNamed = (name: string): Operation | undefined =>
  operations.find((operation) => operation.name === name);
