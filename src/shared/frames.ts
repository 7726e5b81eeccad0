import type { Socket } from 'node:net';
import { AbstractMessageReader, Disposable, type DataCallback, type Message } from 'vscode-jsonrpc/node';

const MAX_MESSAGE_BYTES = 128 * 1024 * 1024;
const MAX_HEADER_BYTES = 64;
const HEADER_END = '\r\n\r\n';

/** Drops a peer at its first bad frame. The library's reader has no limits, and takes minutes over an endless header. */
export class FrameReader extends AbstractMessageReader {
  readonly #socket: Socket;
  #header = '';
  readonly #body: Buffer[] = [];
  #awaitedBytes = 0;

  constructor(socket: Socket) {
    super();
    this.#socket = socket;
  }

  override listen(deliver: DataCallback): Disposable {
    const read = (chunk: Buffer) => {
      try {
        for (let rest = chunk; rest.length > 0;)
          rest = this.#awaitedBytes === 0 ? this.#readHeader(rest) : this.#readBody(rest, deliver);
      } catch {
        this.#socket.destroy();
      }
    };
    this.#socket.on('data', read);
    return Disposable.create(() => this.#socket.off('data', read));
  }

  /** Like `#readBody`, it returns the bytes that it did not use. */
  #readHeader(bytes: Buffer): Buffer {
    const text = this.#header + bytes.toString('latin1', 0, MAX_HEADER_BYTES);
    const end = text.indexOf(HEADER_END);
    if (end < 0 && text.length < MAX_HEADER_BYTES) {
      this.#header = text;
      return bytes.subarray(bytes.length);
    }
    this.#awaitedBytes = Number(/^Content-Length: (\d+)\r\n\r\n/.exec(text)?.[1]);
    if (!(this.#awaitedBytes <= MAX_MESSAGE_BYTES)) throw new RangeError('Bad header.');
    const used = end + HEADER_END.length - this.#header.length;
    this.#header = '';
    return bytes.subarray(used);
  }

  #readBody(bytes: Buffer, deliver: DataCallback): Buffer {
    const part = bytes.subarray(0, this.#awaitedBytes);
    this.#body.push(part);
    this.#awaitedBytes -= part.length;
    if (this.#awaitedBytes === 0)
      deliver(JSON.parse(Buffer.concat(this.#body.splice(0)).toString()) as Message);
    return bytes.subarray(part.length);
  }
}
