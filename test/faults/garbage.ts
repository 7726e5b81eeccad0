// Bytes, values and text that nothing sound sends.
import * as fc from 'fast-check';

export const frame = (body) => {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  return `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`;
};

const message = (fields) => frame({ jsonrpc: '2.0', ...fields });

export const BAD_FRAMES = {
  'bytes that are not text': Buffer.from([0, 255, 254, 13, 10, 13, 10, 128]),
  'an HTTP request': 'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n',
  'a length that is no number': 'Content-Length: many\r\n\r\n{}',
  'a negative length': 'Content-Length: -5\r\n\r\n{}',
  'a length beyond any memory': 'Content-Length: 99999999999999\r\n\r\n{}',
  'an empty body': frame(''),
  'broken JSON': frame('{"jsonrpc":'),
  null: frame('null'),
  'a number': frame('7'),
  'a list': frame('[{}]'),
  'JSON nested 100,000 deep': frame(`{"id":1,"method":"call","params":${'['.repeat(1e5)}${']'.repeat(1e5)}}`),
  'an answer to nothing': message({ id: 99, result: 1 }),
  'an error with no id': message({ id: null, error: null }),
  'an id and nothing else': message({ id: 0 }),
  'an id that is an object': message({ id: { toString: 1 }, method: 'catalog' }),
  'a method that is a number': message({ id: 1, method: 5 }),
  'an unknown method': message({ id: 1, method: 'constructor', params: {} }),
  ...Object.fromEntries(
    ['$/cancelRequest', '$/progress', '$/logTrace', 'progress', 'event', 'interrupt', 'proved'].flatMap(
      (method) => [
        [`${method} with no params`, message({ method })],
        [`${method} with null params`, message({ method, params: null })],
        [`${method} with listed params`, message({ method, params: [null] })],
      ],
    ),
  ),
};

export const WRONG_VALUES = [null, 7, -1, true, '', 'no such thing', 'a\0b', [], [null], { toString: 1 }];

/** Sound params with one field missing or wrong, in every way. */
export const spoilings = (params) =>
  Object.keys(params).flatMap((name) =>
    [undefined, ...WRONG_VALUES].map((value) => ({ ...params, [name]: value })),
  );

/** Text made of pieces that mean something to a parser, and of some that mean nothing. */
export const textOf = (pieces, maxLength = 40) =>
  fc
    .array(
      fc.oneof(
        { arbitrary: fc.constantFrom(...pieces), weight: 8 },
        fc.string({ unit: 'binary', maxLength: 3 }),
      ),
      { maxLength, size: 'max' },
    )
    .map((chosen) => chosen.join(''));

/** What `read` returns, or undefined if it blames the input. Any other error is a fault. */
export async function unlessRefused(read) {
  try {
    return await read();
  } catch (error) {
    if (error.code === 'invalid_input') return undefined;
    throw error;
  }
}

export const holds = (property, numRuns = 300) => fc.assert(property, { seed: 10, numRuns });
