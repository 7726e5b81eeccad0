import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import {
  CancellationTokenSource,
  createMessageConnection,
  ResponseError,
  SocketMessageWriter,
  type CancellationToken,
  type Message,
  type MessageConnection,
} from 'vscode-jsonrpc/node';
import { ForemanError, toForemanError, type ErrorCode } from './errors.ts';
import { FrameReader } from './frames.ts';

const APPLICATION_ERROR = 1;

/** The library turns a failed write into an unhandled rejection, which would end the Harness that hosts the plugin. */
class QuietWriter extends SocketMessageWriter {
  override write(message: Message): Promise<void> {
    return super.write(message).catch(() => {
      // The socket's `close` fails every pending call.
    });
  }
}

/** JSON-RPC over a local socket. Nothing that the peer sends, or fails to, can throw outside a returned promise. */
export class Link {
  readonly #socket: Socket;
  readonly #rpc: MessageConnection;
  readonly #closing = new AbortController();
  readonly closed: Promise<void>;

  constructor(socket: Socket) {
    this.#socket = socket;
    setMaxListeners(0, this.#closing.signal);
    this.#rpc = createMessageConnection(new FrameReader(socket), new QuietWriter(socket), undefined, {
      messageStrategy: {
        async handleMessage(message, next) {
          try {
            await next(message);
          } catch {
            socket.destroy();
          }
        },
      },
    });
    socket.on('error', () => socket.destroy());
    this.#rpc.onError(() => socket.destroy());
    this.closed = new Promise((resolve) => {
      socket.once('close', () => {
        this.#closing.abort();
        this.#rpc.dispose();
        resolve();
      });
    });
    this.#rpc.listen();
  }

  get isOpen(): boolean {
    return !this.#closing.signal.aborted;
  }

  /** The handler's signal aborts when the peer cancels the request or goes away. */
  handle<Params>(method: string, handler: (params: Params, signal: AbortSignal) => unknown): void {
    this.#rpc.onRequest(method, async (params: Params, token: CancellationToken) => {
      const call = new AbortController();
      const abort = () => call.abort('detach');
      const done = new AbortController();
      this.#closing.signal.addEventListener('abort', abort, { signal: done.signal });
      token.onCancellationRequested(abort);
      try {
        return (await handler(params, call.signal)) ?? null;
      } catch (error) {
        const { message, code } = toForemanError(error);
        return new ResponseError(APPLICATION_ERROR, message, code);
      } finally {
        done.abort();
      }
    });
  }

  /** Aborting asks the peer to finish early; its answer still settles the call. */
  async request<Result>(method: string, params: object, signal?: AbortSignal): Promise<Result> {
    const source = new CancellationTokenSource();
    const cancel = () => source.cancel();
    try {
      const answer = this.#rpc.sendRequest<Result>(method, params, source.token);
      if (signal?.aborted) cancel();
      signal?.addEventListener('abort', cancel);
      return await answer;
    } catch (error) {
      if (error instanceof ResponseError && error.code === APPLICATION_ERROR) {
        throw new ForemanError(error.data as ErrorCode, error.message);
      }
      if (this.isOpen && !this.#socket.destroyed) throw toForemanError(error);
      throw new ForemanError('disconnected', 'The connection was lost. Try again.', { cause: error });
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  listen<Params>(method: string, listener: (params: Params) => void): void {
    this.#rpc.onNotification(method, listener);
  }

  notify(method: string, params: object): void {
    if (this.isOpen && !this.#socket.destroyed) void this.#rpc.sendNotification(method, params);
  }

  close(): void {
    this.#socket.destroy();
  }
}
