// JSON with comments. The library parses; its own edits reformat the neighbouring entry and move its comment.
import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  parseTree,
  printParseErrorCode,
  type Node,
  type ParseError,
} from 'jsonc-parser';
import { ForemanError } from '../../shared/errors.ts';
import { isTable, lineAt, lineEndOf, sameData, valueAt, withValue, type Format, type Table } from './data.ts';

function treeOf(text: string): Node | undefined {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const cause = `${printParseErrorCode(error.error)} at line ${lineAt(text, error.offset)}`;
    throw new ForemanError('invalid_input', `it is not valid JSON (${cause})`);
  }
  if (root && root.type !== 'object') throw new ForemanError('invalid_input', 'it is not a JSON object');
  return root;
}

function parse(text: string): Table {
  const root = treeOf(text);
  return root ? getNodeValue(root) : {};
}

function nodeAt(text: string, path: (string | number)[]): Node | undefined {
  const root = treeOf(text);
  return root && findNodeAtLocation(root, path);
}

const endOf = (node: Node): number => node.offset + node.length;
const splice = (text: string, from: number, to: number, added = ''): string =>
  text.slice(0, from) + added + text.slice(to);
const indentStep = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1, offset))?.[0] ?? '';
const print = (text: string, value: unknown, indent: string): string =>
  JSON.stringify(value, null, indentStep(text)).replaceAll('\n', lineEndOf(text) + indent);

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

/** Adds a last member to an object or a list, below any comment that ends it. */
function append(text: string, container: Node, value: unknown, key?: string): string {
  const last = container.children?.at(-1);
  const outer = indentAt(text, container.offset);
  const ownLine = last && text.slice(container.offset, last.offset).includes('\n');
  const indent = ownLine ? indentAt(text, last.offset) : outer + indentStep(text);
  const closer = endOf(container) - 1;
  const at = text.slice(0, closer).trimEnd().length;
  const hasTrailingComma = last && commaAfter(text, last) !== undefined;
  const member = (key === undefined ? '' : `${JSON.stringify(key)}: `) + print(text, value, indent);
  const closing = !last && at === closer ? lineEndOf(text) + outer : '';
  const added = splice(
    text,
    at,
    at,
    lineEndOf(text) + indent + member + (hasTrailingComma ? ',' : '') + closing,
  );
  return last && !hasTrailingComma ? splice(added, endOf(last), endOf(last), ',') : added;
}

/** Takes out a member with one comma, and its line if nothing else is on it. Comments around it stay. */
function cut(text: string, member: Node): string {
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const ownComma = commaAfter(text, member);
  const rest = ownComma === undefined ? text : splice(text, ownComma, ownComma + 1);
  const before = text.slice(0, member.offset).trimEnd();
  const endsLine = /^[ \t]*[\r\n]/.test(rest.slice(endOf(member)));
  // Joining what follows to a line that may end in a comment would comment it out.
  const mayJoin = endsLine || !before.slice(before.lastIndexOf('\n') + 1).includes('//');
  const keepsIndent = !endsLine && ownComma !== undefined;
  const without = splice(rest, mayJoin && !keepsIndent ? before.length : member.offset, endOf(member));
  const comma = ownComma === undefined && previous ? commaAfter(text, previous) : undefined;
  return comma === undefined ? without : splice(without, comma, comma + 1);
}

function write(text: string, path: string[], value: unknown): string {
  const node = nodeAt(text, path);
  if (value === undefined) return node?.parent ? cut(text, node.parent) : text;
  if (!node) {
    const key = path.at(-1);
    const eol = lineEndOf(text);
    if (key === undefined) return text + (/[^\n]$/.test(text) ? eol : '') + print(text, value, '') + eol;
    const parent = nodeAt(text, path.slice(0, -1));
    return parent ? append(text, parent, value, key) : write(text, path.slice(0, -1), { [key]: value });
  }
  const old: unknown = getNodeValue(node);
  if (sameData(old, value)) return text;
  // Going member by member keeps the comments inside a value.
  if (isTable(old) && isTable(value)) {
    const changed = Object.keys({ ...old, ...value }).filter((key) => !sameData(old[key], value[key]));
    return changed.reduce((edited, key) => write(edited, [...path, key], value[key]), text);
  }
  if (Array.isArray(old) && Array.isArray(value)) {
    const at = old.findIndex((item, index) => !sameData(item, value[index]));
    const dropped = node.children?.[at];
    if (dropped && value.length < old.length) return write(cut(text, dropped), path, value);
    if (!dropped) return write(append(text, node, value[old.length]), path, value);
  }
  return splice(text, node.offset, endOf(node), print(text, value, indentAt(text, node.offset)));
}

export const json: Format = {
  parse,
  set(text, path, value) {
    const data = parse(text);
    if (sameData(valueAt(data, path), value)) return text;
    const expected = withValue(data, path, value);
    const edited = write(text, path, value);
    if (sameData(parse(edited), expected)) return edited;
    throw new ForemanError('invalid_input', `a key on the way to "${path.join('.')}" is there twice`);
  },
};

function listAt(text: string, path: string[]): unknown[] {
  const list = valueAt(parse(text), path) ?? [];
  if (Array.isArray(list)) return list;
  throw new ForemanError('invalid_input', `"${path.join('.')}" should be a list`);
}

/** Adds an item to the list at `path`, unless an equal one is there. */
export function addToList(text: string, path: string[], item: unknown): string {
  const list = listAt(text, path);
  return list.some((old) => sameData(old, item)) ? text : json.set(text, path, [...list, item]);
}

export function removeFromList(text: string, path: string[], matches: (item: unknown) => boolean): string {
  const list = listAt(text, path);
  const others = list.filter((item) => !matches(item));
  return others.length === list.length ? text : json.set(text, path, others);
}
