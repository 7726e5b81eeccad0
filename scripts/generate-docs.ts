// Writes the two reference pages from the operations. With --check it only says whether they are current.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildProgram } from '../src/cli/program.ts';
import { operations } from '../src/operations/index.ts';
import { describeInput } from '../src/operations/schema.ts';
import { fail, root } from './shell.mjs';

const COMMON_OPTIONS = new Set(['--json', '--quiet', '--verbose', '--no-input']);
const NOTICE = '<!-- Generated from src/operations by `npm run docs`. -->';

const cell = (text = '') => text.replaceAll('|', String.raw`\|`).replaceAll('\n', ' ');
const table = (headings, rows) =>
  rows.length === 0
    ? []
    : [
        [headings, headings.map(() => '---'), ...rows]
          .map((row) => `| ${row.map((text) => cell(text)).join(' | ')} |`)
          .join('\n'),
      ];

function commandSections(command, parents) {
  const words = [...parents, command.name()];
  if (command.commands.length > 0) return command.commands.flatMap((child) => commandSections(child, words));
  const usage = command.usage().replace('[options]', '').trim();
  const rows = [
    ...command.registeredArguments.map((argument) => [`\`${argument.name()}\``, argument.description]),
    ...command.options
      .filter(({ long }) => !COMMON_OPTIONS.has(long))
      .map(({ flags, description }) => [`\`${flags}\``, description]),
  ];
  return [
    `## \`${[...words, usage].join(' ').trim()}\``,
    command.description(),
    ...table(['Argument', 'Meaning'], rows),
  ];
}

function typeOf({ duration, enum: choices, items, anyOf, type }) {
  if (duration) return `duration (a bare number is ${duration})`;
  return (
    choices?.join(', ') ??
    anyOf?.map(typeOf).join(' or ') ??
    (items ? `list of ${typeOf(items)}` : (type ?? 'any'))
  );
}

function toolSection({ name, description, input, tool }) {
  const { properties = {}, required = [] } = describeInput(input);
  const rows = Object.entries(properties).map(([field, details]) => [
    `\`${field}\`${required.includes(field) ? ' (required)' : ''}`,
    typeOf(details),
    `${details.description ?? details.brief ?? ''}${details.default === undefined ? '' : ` (default: ${JSON.stringify(details.default)})`}`,
  ]);
  return [
    `## \`${name}\``,
    `${description}${tool.length > 0 ? ` Listed in: ${tool.join(', ')}.` : ''}`,
    ...table(['Parameter', 'Type', 'Meaning'], rows),
  ];
}

const pages = {
  'cli.md': [
    NOTICE,
    '# Commands',
    'Every command takes `--json` (one line of JSON on stdout), `-q` (no progress), `-v` (progress on stderr even without a terminal) and `--no-input` (never prompt). `--` ends the options. Durations take a unit: `500ms`, `90s`, `30m`, `2h`, `1d`. Exit codes are in [Results](results.md#exit-codes).',
    ...buildProgram(operations, () => true).commands.flatMap((command) => commandSections(command, [])),
  ],
  'tools.md': [
    NOTICE,
    '# MCP tools',
    '`dsh-foreman mcp` lists the `default` tools and `dsh_call`; `--tools queue` and `--tools all` list other sets. Every tool below can be called by its own name, listed or not, or as `dsh_call(name, arguments)`. The default catalog leaves out rarely used parameters, which work all the same.',
    ...operations.filter(({ tool }) => tool).flatMap(toolSection),
  ],
};

for (const [name, blocks] of Object.entries(pages)) {
  const path = join(root, 'docs', name);
  const text = `${blocks.join('\n\n')}\n`;
  if (!process.argv.includes('--check')) writeFileSync(path, text);
  else if (readFileSync(path, 'utf8') !== text) fail(`docs/${name} is out of date. Run "npm run docs".`);
}
