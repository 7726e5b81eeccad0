import * as fc from 'fast-check';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parse as parseYaml, parseDocument } from 'yaml';
import { valueAt } from '../../src/setup/config/data.ts';
import { planAdd, planRemove } from '../../src/setup/config/edit.ts';
import { addToList, json, removeFromList } from '../../src/setup/config/json.ts';
import { addProviderBlock, removeProviderBlock } from '../../src/setup/config/provider-block.ts';
import { toml } from '../../src/setup/config/toml.ts';
import { makeScratch, removeScratch } from '../support/scratch.ts';

const scratch = makeScratch();
afterAll(() => removeScratch(scratch));

const RUNS = { seed: 5, numRuns: 200 };
const entry = { command: 'C:\\Program Files\\节点\\node.exe', args: ['a "b"', 'mcp'], env: { A: '1' } };
const provider = {
  id: 'other',
  api: 'anthropic-messages',
  url: 'http://127.0.0.1/a#b',
  models: ['m: 1', 'no'],
};
const lines = (...choices) => fc.shuffledSubarray(choices).map((parts) => parts.join('\n'));

const gap = fc.constantFrom(
  '',
  ' ',
  '\n',
  '\n\t',
  '\n    ',
  ' // note, }\n',
  ' /* 注释, */ ',
  '\n  // note\n  ',
);
const jsonObject = (members) =>
  fc
    .tuple(
      fc.shuffledSubarray(Object.keys(members)),
      fc.record(members),
      fc.array(gap, { minLength: 10, maxLength: 10 }),
      fc.boolean(),
    )
    .map(([keys, values, gaps, trailingComma]) => {
      const unused = [...gaps];
      const next = () => unused.pop();
      const body = keys.map((key) => `${next()}"${key}":${next()}${values[key]}${next()}`).join(',');
      return `{${body}${trailingComma && body ? ',' : ''}${next()}}`;
    });
const scalar = fc.constantFrom('1.50', '12345678901234567890', '"\\u4e2d // x"', '[ 1, 2 ]', '{}', 'null');

const FORMATS = {
  JSON: {
    texts: fc.oneof(
      {
        weight: 9,
        arbitrary: jsonObject({ a: scalar, b: scalar, servers: jsonObject({ x: scalar, y: scalar }) }),
      },
      { weight: 1, arbitrary: fc.constantFrom('', '// note') },
    ),
    add: (text) => json.set(text, ['servers', 'ours'], entry),
    remove: (text) => json.set(text, ['servers', 'ours'], undefined),
    read: (text) => json.parse(text),
  },
  TOML: {
    texts: fc
      .tuple(
        lines(
          '# note',
          'model = "m" # note',
          'big = 9007199254740993',
          'f = 1.0',
          's = """\n[servers.x]\n"""',
          '',
        ),
        fc.oneof(
          lines(
            "# note\n[servers.x]\ncommand = 'C:\\中' # note",
            '[servers.y.env]\nA = "b"',
            '[[list]]\nd = 2020-01-01',
            '# note',
            '',
          ),
          fc.constantFrom(
            'servers = { x = { a = 1 } } # note',
            'servers.x.a = 1 # note',
            '[servers]\nx = { a = 1 }',
            '[servers]',
          ),
        ),
      )
      .map((parts) => parts.join('\n')),
    add: (text) => toml.set(text, ['servers', 'ours'], entry),
    remove: (text) => toml.set(text, ['servers', 'ours'], undefined),
    read: (text) => toml.parse(text),
  },
  YAML: {
    texts: fc.oneof(
      lines(
        '# note',
        '- id: a # note\n  disabled: !!js process.env.A',
        '- id: agent-default-model\n  config: { model: m }',
        '',
      ),
      fc.constantFrom('# note\n[]', '---\n[] # note', '  - id: a\n  - id: b'),
    ),
    add: (text) => addProviderBlock(text, provider, 'acp'),
    remove: removeProviderBlock,
    read: (text) => ({ rows: parseYaml(text, { logLevel: 'error' }) ?? [] }),
  },
};

const asSaved = (texts) =>
  fc
    .tuple(texts, fc.constantFrom('', '\n', '\n\n'), fc.constantFrom('\n', '\r\n'))
    .map(([text, end, lineEnd]) => (text + end).replaceAll('\n', lineEnd));
const comments = (text) => text.match(/note|注释/g)?.length ?? 0;
const essence = ({ servers = {}, ...rest }) =>
  JSON.stringify([servers, rest], (_, value) => (typeof value === 'bigint' ? `${value}n` : value));

describe.each(Object.entries(FORMATS))('%s', (name, { texts, add, remove, read }) => {
  test('adding our part and taking it out keeps every value, comment and line end', async () => {
    await fc.assert(
      fc.property(asSaved(texts), (text) => {
        const added = add(text);
        expect(added).not.toBe(text);
        expect(add(added)).toBe(added);
        for (const edited of [added, remove(added)]) {
          expect(comments(edited)).toBe(comments(text));
          if (text.includes('\r\n')) expect(edited).not.toMatch(/[^\r]\n/);
        }
        expect(essence(read(remove(added)))).toBe(essence(read(text)));
      }),
      RUNS,
    );
  });

  test('setup then uninstall restores the file byte for byte', async () => {
    const [home, file] = [join(scratch, name), join(scratch, `config.${name}`)];
    const edit = { id: 'entry', file, add, remove };
    await fc.assert(
      fc.property(asSaved(texts), fc.constantFrom('', '\uFEFF'), (text, mark) => {
        writeFileSync(file, mark + text);
        planAdd(home, edit, 'add').apply();
        expect(readFileSync(file, 'utf8').startsWith('\uFEFF')).toBe(mark !== '');
        planRemove(home, edit, 'remove').apply();
        expect(readFileSync(file, 'utf8')).toBe(mark + text);
      }),
      { ...RUNS, numRuns: 50 },
    );
  });
});

test('removing any JSON member leaves the others and all comments between members', async () => {
  await fc.assert(
    fc.property(
      asSaved(jsonObject({ a: scalar, b: scalar, c: scalar })),
      fc.constantFrom('a', 'b', 'c'),
      (text, key) => {
        const { [key]: _removed, ...others } = json.parse(text);
        const edited = json.set(text, [key], undefined);
        expect(json.parse(edited)).toEqual(others);
        expect(comments(text) - comments(edited)).toBeLessThanOrEqual(1);
      },
    ),
    RUNS,
  );
});

test('a neighbour keeps its layout and its comment', () => {
  const text = '{\n\t"servers": {\n\t\t"x": {"a": 1} // mine\n\t}\n}\n';
  expect(json.set(text, ['servers', 'ours'], { b: 2 })).toBe(
    '{\n\t"servers": {\n\t\t"x": {"a": 1}, // mine\n\t\t"ours": {\n\t\t\t"b": 2\n\t\t}\n\t}\n}\n',
  );
});

test('an update keeps the comments inside our own entry', () => {
  const text = '{ "ours": { "command": "old", /* mine */ "timeout": 5 } }';
  expect(json.set(text, ['ours'], { command: 'new', timeout: 5 })).toBe(text.replace('old', 'new'));
  const table = '[ours]\ncommand = "old"\ntimeout = 5 # mine\n';
  expect(toml.set(table, ['ours'], { command: 'new', timeout: 5 })).toBe(table.replace('old', 'new'));
});

test('a list gains and loses one item, and keeps its comments', () => {
  const text = '{\n  "allow": [\n    "a", // mine\n    "b"\n  ]\n}';
  const added = addToList(text, ['allow'], 'ours');
  expect(json.parse(added).allow).toEqual(['a', 'b', 'ours']);
  expect(removeFromList(added, ['allow'], (item) => item === 'ours')).toBe(text);
});

test('an entry that the client rewrote as sub-tables is updated, not added twice', () => {
  const rewritten = '[servers.ours]\ncommand = "old"\n\n[servers.ours.env]\nA = "1"\n\n# next\n[other]\n';
  const updated = toml.set(rewritten, ['servers', 'ours'], entry);
  expect(valueAt(toml.parse(updated), ['servers', 'ours'])).toEqual(entry);
  expect(toml.set(updated, ['servers', 'ours'], undefined).trim()).toBe('# next\n[other]');
});

test.each([
  [json, '{ "servers": { "x": 1 ', /not valid JSON .* line 1/],
  [json, '[]', /not a JSON object/],
  [json, '{ "servers": [] }', /"servers" should hold named entries/],
  [json, '{ "servers": {}, "servers": { "x": 1 } }', /twice/],
  [toml, 'a = 1\nkey = sk-secret', /^(?!.*sk-secret).*not valid TOML .* line 2/s],
])('a file that cannot be edited safely is refused with its cause (%#)', (format, text, cause) => {
  expect(() => format.set(text, ['servers', 'ours'], entry)).toThrow(cause);
});

describe('the provider block', () => {
  test('keeps what Harness saved inside it', () => {
    const document = parseDocument(addProviderBlock('[]\n', provider, 'web'));
    document.setIn([0, 'config', 'providers', 'mine'], { apiKeyEnv: 'MINE' });
    document.add({ id: 'ui-theme', config: { dark: true } });
    expect(parseYaml(removeProviderBlock(String(document)))).toEqual([
      { id: 'llm-pi-ai', config: { providers: { mine: { apiKeyEnv: 'MINE' } } } },
      { id: 'ui-theme', config: { dark: true } },
    ]);
  });

  test("is refused where it would hide the user's providers", () => {
    const text = '- id: llm-pi-ai\n  config: { providers: { mine: {} } }\n';
    expect(() => addProviderBlock(text, provider, 'web')).toThrow(/hide .*mine/);
  });
});
