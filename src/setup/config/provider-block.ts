// Our marked block in a profile's cordis.patch.yml. Harness saves its own settings into that file: it adds rows,
// which can land inside our block, and edits ours in place. So the block is read row by row, never cut out whole.
import { isSeq, parseDocument, stringify, type ParsedNode } from 'yaml';
import { ForemanError } from '../../shared/errors.ts';
import { KEY_VARIABLE, type Provider } from '../provider.ts';
import { appendParagraph, asTable, lineEndOf, valueAt, withValue, type Table } from './data.ts';

const START = '# >>> dsh-foreman managed block';
const END = '# <<< dsh-foreman managed block';
const PROVIDERS_ROW = 'llm-pi-ai';
const PROVIDERS = ['config', 'providers'];
const SELECTION_ROWS = ['agent-default-model', 'acp'];

interface Row {
  data: Table;
  /** From the start of its line to the end of its last. */
  from: number;
  to: number;
}

function read(text: string): { rows: Row[]; list?: ParsedNode } {
  // Harness's parser ends a line there and ours does not, so we would miss rows.
  if (/\r(?!\n)/.test(text))
    throw new ForemanError('invalid_input', 'a line ends in a carriage return alone');
  const document = parseDocument(text, { logLevel: 'silent' });
  const [error] = document.errors;
  if (error)
    throw new ForemanError(
      'invalid_input',
      `it is not valid YAML (${error.code} at line ${error.linePos?.[0].line})`,
    );
  const list = document.contents;
  if (list === null || document.toJS() === null) return { rows: [] };
  if (!isSeq(list)) throw new ForemanError('invalid_input', 'it is not a list of patch rows');
  const rows = list.items.map((item) => ({
    data: asTable(item.toJS(document)),
    from: text.lastIndexOf('\n', item.range[0]) + 1,
    to: item.range[1],
  }));
  return { rows, list };
}

const providersIn = (row: Table): Table => (row.id === PROVIDERS_ROW ? asTable(valueAt(row, PROVIDERS)) : {});
const isOurs = (provider: unknown): boolean => asTable(provider).apiKeyEnv === KEY_VARIABLE;
const print = (rows: Table[]): string => stringify(rows, { lineWidth: 0, aliasDuplicateObjects: false });

export const hasProviderBlock = (text: string): boolean => text.includes(START);

export function removeProviderBlock(text: string): string {
  if (!hasProviderBlock(text)) return text;
  const [start, end] = [text.indexOf(START), text.includes(END) ? text.indexOf(END) : text.length];
  const rows = read(text).rows.filter((row) => row.from > start && row.from < end);
  const ourIds = rows.flatMap(({ data }) =>
    Object.entries(providersIn(data)).flatMap(([id, provider]) => (isOurs(provider) ? [id] : [])),
  );
  const whatStays = ({ data, from, to }: Row): string => {
    if (
      SELECTION_ROWS.includes(String(data.id)) &&
      ourIds.includes(String(valueAt(data, ['config', 'provider'])))
    )
      return '';
    const providers = Object.entries(providersIn(data));
    const others = providers.filter(([, provider]) => !isOurs(provider));
    if (others.length === providers.length) return text.slice(from, to);
    if (others.length === 0) return '';
    return print([withValue(data, PROVIDERS, Object.fromEntries(others))]).replaceAll('\n', lineEndOf(text));
  };
  const rest = rows
    .reduceRight((edited, row) => edited.slice(0, row.from) + whatStays(row) + edited.slice(row.to), text)
    .replace(new RegExp(`(?:(?<=\\n|^)\\r?\\n)?[ \\t]*${START}.*(?:\\r?\\n)?`), '')
    .replace(new RegExp(`[ \\t]*${END}.*(?:\\r?\\n)?`), '');
  // Harness refuses a file with no list in it.
  return read(rest).list ? rest : `${rest}[]${lineEndOf(text)}`;
}

function rowsFor({ id, api, url, models }: Provider, profile: string): Table[] {
  const provider = {
    apiKeyEnv: KEY_VARIABLE,
    api,
    baseURL: url,
    models: models.map((model) => ({ id: model })),
  };
  // The ACP profile ignores the default model, and has a row of its own for it.
  const selections = SELECTION_ROWS.filter((row) => row !== 'acp' || profile === 'acp');
  return [
    { id: PROVIDERS_ROW, config: { providers: { [id]: provider } } },
    ...selections.map((row) => ({ id: row, config: { provider: id, model: models[0] } })),
  ];
}

/** The block goes last, where it overrides the user's default model without erasing it. */
export function addProviderBlock(text: string, provider: Provider, profile: string): string {
  const ours = rowsFor(provider, profile);
  const block = `${START}\n${print(ours)}${END}\n`;
  if (text.replaceAll('\r\n', '\n').includes(block)) return text;

  const bare = removeProviderBlock(text);
  const { rows, list } = read(bare);
  const hidden = rows
    .flatMap(({ data }) => Object.keys(providersIn(data)))
    .filter((id) => id !== provider.id);
  if (hidden.length > 0)
    throw new ForemanError(
      'conflict',
      `our block would hide the providers that its "${PROVIDERS_ROW}" row already has (${hidden.join(', ')})`,
    );
  const isEmptyList = list !== undefined && rows.length === 0;
  const base = isEmptyList
    ? bare.slice(0, list.range[0]) + bare.slice(list.range[1]).replace(/^\r?\n/, '')
    : bare;
  const indent = /^ */.exec(bare.slice(rows[0]?.from ?? bare.length))?.[0] ?? '';
  const added = appendParagraph(base, block.replaceAll(/^(?=.)/gm, indent));
  if (parseDocument(added).errors.length === 0) return added;
  throw new ForemanError(
    'invalid_input',
    'rows can be added only to a list that is written with dashes and ends the file',
  );
}
