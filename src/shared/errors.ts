export type ErrorCode =
  /** The caller asked for something malformed. */
  | 'invalid_input'
  /** A named run, session, workspace or task does not exist. */
  | 'not_found'
  /** The request is sound, but what it names is in the wrong state for it. */
  | 'conflict'
  /** A rule of docs/security.md forbids it. */
  | 'refused'
  /** Something that we need is missing: Harness, a key, a service. */
  | 'unavailable'
  /** The other end of a connection went away during the call. */
  | 'disconnected'
  /** The daemon is giving way to a newer one and did nothing, so the call can be sent again. */
  | 'updating'
  | 'internal';

/** The one error that crosses module and process boundaries. Its message names the cause and the next step. */
export class ForemanError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of our errors, of Node's (`ENOENT`) and of Harness's (`session/not-found`). */
export const codeOf = (error: unknown): string | undefined =>
  error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;

const SQLITE_FULL = 13;

const isDiskFull = (error: unknown): boolean =>
  error instanceof Error &&
  (codeOf(error) === 'ENOSPC' || ('errcode' in error && error.errcode === SQLITE_FULL));

export function toForemanError(error: unknown): ForemanError {
  if (error instanceof ForemanError) return error;
  const message = messageOf(error);
  return isDiskFull(error)
    ? new ForemanError('unavailable', `The disk is full (${message}). Free some space and try again.`, {
        cause: error,
      })
    : new ForemanError('internal', message, { cause: error });
}
