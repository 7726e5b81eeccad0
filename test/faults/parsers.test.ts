import { EventEmitter } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, CommanderError } from 'commander';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { declareInput } from '../../src/cli/options.ts';
import * as figures from '../../src/doubao/figures.ts';
import { readCheckLog } from '../../src/evidence/check-log.ts';
import { quoteIsAt } from '../../src/evidence/citations.ts';
import { tokenize } from '../../src/evidence/integrity/tokens.ts';
import { repositoryAt, trackedPaths } from '../../src/evidence/snapshots/repository.ts';
import { duration } from '../../src/shared/fields.ts';
import { operationNamed, operations } from '../../src/operations/index.ts';
import { readBatchFile } from '../../src/runs/batch/file.ts';
import { readProjectSettings } from '../../src/runs/project-settings.ts';
import { readAnswer } from '../../src/runs/questions.ts';
import { formatOf } from '../../src/setup/config/format.ts';
import { DAY, formatDuration, parseDuration } from '../../src/shared/duration.ts';
import { FrameReader } from '../../src/shared/frames.ts';
import { parseStrictly } from '../../src/shared/strict-input.ts';
import { commitAll, git, project } from '../snapshots/support.ts';
import { makeScratch, removeScratch } from '../support/scratch.ts';
import { frame, holds, textOf, unlessRefused } from './garbage.ts';

const scratch = makeScratch();
afterAll(() => removeScratch(scratch));

function saved(name, content) {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

const words = (text) => [...text.split(' '), ' ', '\n', '\r\n'];

test('messages arrive whole, however their bytes are split', async () => {
  await holds(
    fc.property(
      fc.array(textOf(['\r\n\r\n', '中', 'x'.repeat(70)], 4)),
      fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 }),
      (texts, sizes) => {
        const [socket, arrived] = [new EventEmitter(), []];
        new FrameReader(socket).listen(({ text }) => arrived.push(text));
        const bytes = Buffer.from(texts.map((text) => frame({ text })).join(''));
        for (let at = 0, n = 0; at < bytes.length; n += 1)
          socket.emit('data', bytes.subarray(at, (at += sizes[n % sizes.length])));
        expect(arrived).toEqual(texts);
      },
    ),
  );
});

test('a duration is refused or fits a timer, and one that we print reads back', async () => {
  await holds(
    fc.property(
      fc.oneof(textOf(words('0 1 99999 . - e ms s M h d constructor'), 5), fc.double()),
      (value) => {
        const { data = 0 } = duration('s').safeParse(value);
        return Number.isInteger(data) && data >= 0 && data < 2 ** 31;
      },
    ),
    2000,
  );
  await holds(
    fc.property(fc.nat(24 * DAY), (ms) => Math.abs(parseDuration(formatDuration(ms), 's') - ms) <= ms / 20),
  );
});

test('an answer is refused, or selects only what was offered', async () => {
  const label = textOf(['1', '2', 'a', 'A', ' ', ' (Recommended)', 'length', '-1', '0.5'], 2);
  const question = fc.record({
    id: fc.constantFrom('a', 'b'),
    multiSelect: fc.boolean(),
    options: fc.array(fc.record({ label })),
  });
  const given = fc.record(
    {
      id: fc.constantFrom('a', 'c'),
      choose: fc.array(fc.oneof(label, fc.integer({ min: -1, max: 3 })), { maxLength: 2 }),
      text: label,
      skip: fc.boolean(),
    },
    { requiredKeys: [] },
  );
  await holds(
    fc.asyncProperty(question, given, async (asked, answer) => {
      const { selected = [] } = (await unlessRefused(() => readAnswer([asked], answer))) ?? {};
      expect(asked.options.map((option) => option.label)).toEqual(expect.arrayContaining(selected));
      expect(asked.multiSelect || selected.length <= 1).toBe(true);
    }),
    2000,
  );
});

test('a quote counts at its own line, and at no other', async () => {
  const lines = fc.array(
    textOf(['a', 'b', ' ', '\t', '\r'], 5).map((line) => line.replaceAll(/[\n<>]/g, '')),
    { minLength: 1 },
  );
  await holds(
    fc.property(lines, fc.nat(), fc.integer({ min: -2, max: 12 }), (texts, pick, cited) => {
      const numbered = texts.map((text, at) => `<${at}>${text}`);
      const at = pick % texts.length;
      return quoteIsAt(numbered.join('\n'), cited, numbered[at]) === (cited === at + 1);
    }),
    2000,
  );
});

test('any check log gives a short, well-formed excerpt', async () => {
  const pieces = [
    ...words(
      'FAIL PASS FAILED ✖ ✔ ● × --- === :: ... # - 1 Error: panicked \u001B[31m \r Tests: passed failed EACCES',
    ),
    ...['not ok ', 'ok ', '# Subtest: ', 'test ', 'x'.repeat(3000), '😀'.repeat(700)],
  ];
  await holds(
    fc.asyncProperty(fc.oneof(textOf(pieces, 200), fc.uint8Array()), async (log) => {
      const { excerpt } = await readCheckLog(saved('check.log', log));
      expect(excerpt.length).toBeLessThanOrEqual(3000);
      expect(excerpt.isWellFormed()).toBe(true);
    }),
  );
});

test('in any source text, brackets close inside the text and inside each other', async () => {
  const source = textOf(words('( ) { } [ ] " \' ` ${ / /* */ // # \\ , ; : = => """ r#" def x \t'), 80);
  await holds(
    fc.property(source, fc.constantFrom('js', 'python', 'go', 'rust'), (text, language) => {
      const tokens = tokenize(text, language);
      return tokens.every(
        ({ reach }, at) =>
          reach >= 0 &&
          at + reach < tokens.length &&
          tokens.slice(at + 1, at + reach).every((inner, offset) => offset + 1 + inner.reach <= reach),
      );
    }),
    2000,
  );
});

test('no ignore file stops a snapshot or hides a tracked file', async () => {
  const { folder, write, paths } = project({ 'a.txt': '', 'sub [1]/b.txt': '' });
  commitAll(folder);
  const rules = textOf(words('* ** ? [ ] [^ [: :] - ! \\ / # ( ) { } + | $ a z .txt \0 \uFEFF'), 15);
  await holds(
    fc.asyncProperty(rules, rules, async (outer, inner) => {
      write({ '.gitignore': outer, 'sub [1]/.gitignore': inner });
      expect(await paths()).toEqual(expect.arrayContaining(['a.txt', 'sub [1]/b.txt']));
    }),
    150,
  );
});

test.for([2, 4])('a damaged git index of version %i gives no more than it could hold', async (version) => {
  const { folder, at } = project({ 'a.txt': '', 'dir/b.txt': '', 'dir/c.txt': '' });
  commitAll(folder);
  git(folder, 'update-index', '--index-version', String(version));
  const sound = readFileSync(at('.git/index'));
  function read(bytes) {
    writeFileSync(at('.git/index'), bytes);
    return trackedPaths(repositoryAt(folder)).next().value;
  }
  expect(read(sound)).toEqual(['a.txt', 'dir/b.txt', 'dir/c.txt']);
  const damage = fc.array(fc.tuple(fc.nat(sound.length - 1), fc.constantFrom(0, 1, 4, 0x40, 0x80, 0xff)), {
    maxLength: 30,
    size: 'max',
  });
  await holds(
    fc.property(damage, fc.nat(2 * sound.length), (changes, length) => {
      const bytes = Buffer.from(sound);
      for (const [offset, byte] of changes) bytes[offset] = byte;
      return read(bytes.subarray(0, length)).length <= sound.length / 62;
    }),
  );
});

describe('a file that people write is read, or refused as their mistake', () => {
  const JSON_PIECES = words(
    '{ } [ ] : , // /* */ null 1e999 "a" "checks" "__proto__" "tasks": "mcpServers": {"mcpServers":{ {"checks":[ \uFEFF',
  );

  test('a batch', async () => {
    const yaml = words('tasks: - id: message: after: a &x *x <<: ? | !!set !!binary --- %YAML timeout: 5s');
    const caller = { folder: scratch };
    await holds(
      fc.asyncProperty(textOf([...JSON_PIECES, ...yaml, 'tasks:\n- id: a\n  message: '], 8), async (text) => {
        const read = () =>
          readBatchFile(saved('batch.yml', text), operationNamed('dsh_batch').input, {}, caller);
        expect((await unlessRefused(read))?.tasks).not.toEqual([]);
      }),
      1500,
    );
  });

  test("a project's settings", async () => {
    await holds(
      fc.asyncProperty(textOf(JSON_PIECES, 6), async (text) => {
        saved('.dsh-foreman.json', text);
        expect((await unlessRefused(() => readProjectSettings(scratch)))?.checks ?? []).toBeInstanceOf(Array);
      }),
    );
  });

  test.for([
    ['config.json', JSON_PIECES],
    [
      'config.toml',
      words('[ ] [[ ]] = . , { } # """ \' a 1 mcpServers [mcpServers] [mcpServers.ours] a=1 mcpServers={}'),
    ],
  ])("a client's %s", async ([name, pieces]) => {
    const format = formatOf(name);
    await holds(
      fc.asyncProperty(textOf(pieces, 6), async (text) => {
        const edited = await unlessRefused(() => format.set(text, ['mcpServers', 'ours'], { command: 'x' }));
        if (edited !== undefined) expect(format.parse(edited).mcpServers.ours).toEqual({ command: 'x' });
      }),
      1500,
    );
  });
});

test("any text on Doubao's page gives figures or none, and never NaN", async () => {
  const page = textOf(words('已用 < % / , . 1 20 K deg 当前时段 近7天 上下文 ( ) 次 重置 剩余'), 12);
  await holds(
    fc.property(page, (text) => {
      const { parseQuotaPage, parseAccountMenu, parseContextDialog, ringPercent } = figures;
      const read = [parseQuotaPage, parseAccountMenu, parseContextDialog, ringPercent].map((parse) =>
        parse(text),
      );
      JSON.stringify(read, (_key, value) => (expect(value).not.toBeNaN(), value));
    }),
    3000,
  );
});

describe('command lines', () => {
  const commands = operations.flatMap((operation) =>
    (operation.commands ?? []).map((command) => [operation, command]),
  );

  /** Reads the arguments as the CLI does, and runs nothing. */
  function reader([operation, command]) {
    const cli = new Command().exitOverride().configureOutput({ outputError() {} });
    const readInput = declareInput(cli, operation, command);
    const read = async (args) => {
      cli.parse(args, { from: 'user' });
      return parseStrictly(operation.input, await readInput(), command.name);
    };
    return { read, flags: cli.options.map(({ long }) => long).filter((flag) => flag !== '--stdin') };
  }

  test('are read, or refused as bad usage', async () => {
    const values = [
      '',
      ' ',
      '--',
      '-x',
      '0',
      '-1',
      '1e999',
      '5s',
      'a=b',
      '=',
      '{',
      '[null]',
      '__proto__',
      '中',
      'http://[',
    ];
    for (const entry of commands) {
      const word = fc.constantFrom(...reader(entry).flags, ...values);
      await holds(
        fc.asyncProperty(fc.array(word, { maxLength: 4 }), async (args) => {
          await unlessRefused(() => reader(entry).read(args)).catch((error) =>
            expect(error).toBeInstanceOf(CommanderError),
          );
        }),
        60,
      );
    }
  });

  test('keep whatever follows "--" as the task', async () => {
    const run = commands.find(([, { name }]) => name === 'run');
    await holds(
      fc.asyncProperty(fc.array(textOf(['--check', '--json', '-', '--', 'a'], 3)), async (rest) => {
        expect((await reader(run).read(['--', 'Do', ...rest])).message).toBe(['Do', ...rest].join(' '));
      }),
    );
  });
});
