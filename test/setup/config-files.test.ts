import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { planAdd, planRemove } from '../../src/setup/config/edit.ts';
import { json } from '../../src/setup/config/json.ts';
import { makeScratch, removeScratch, writeFiles } from '../support/scratch.ts';

const scratch = makeScratch();
afterAll(() => removeScratch(scratch));
const home = join(scratch, 'home');
const onUnix = test.runIf(process.platform !== 'win32');

let folders = 0;
const folderWith = (files) => writeFiles(join(scratch, String(++folders)), files);
const fileWith = (content) => join(folderWith({ 'config.json': content }), 'config.json');
const editOf = (file) => ({
  id: 'entry',
  file,
  add: (text) => json.set(text, ['servers', 'ours'], 1),
  remove: (text) => json.set(text, ['servers', 'ours'], undefined),
});
const add = (file) => planAdd(home, editOf(file), 'add').apply();
const remove = (file) => planRemove(home, editOf(file), 'remove').apply();
const dataIn = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

onUnix('the mode survives, and the backup is owner-only', () => {
  const file = fileWith('{"a":1}');
  fs.chmodSync(file, 0o664);
  const { backup } = add(file);
  expect(fs.statSync(file).mode & 0o777).toBe(0o664);
  expect(fs.readFileSync(backup, 'utf8')).toBe('{"a":1}');
  expect(fs.statSync(backup).mode & 0o777).toBe(0o600);
});

onUnix.each([
  ['a symbolic link', fs.symlinkSync, { real: '{}' }],
  ['a link whose target does not exist yet', fs.symlinkSync, {}],
  ['a hard link', fs.linkSync, { real: '{}' }],
])('%s is written through', (_kind, link, files) => {
  const folder = folderWith(files);
  link(join(folder, 'real'), join(folder, 'config.json'));
  add(join(folder, 'config.json'));
  expect(dataIn(join(folder, 'real'))).toEqual({ servers: { ours: 1 } });
  expect(fs.readdirSync(folder)).toEqual(['config.json', 'real']);
});

test('a file and folders that we made go again', () => {
  const folder = folderWith({});
  const file = join(folder, 'a', 'b', 'config.json');
  add(file);
  remove(file);
  expect(fs.readdirSync(folder)).toEqual([]);
});

test('what others added since setup survives uninstall', () => {
  const file = join(folderWith({}), 'config.json');
  add(file);
  fs.writeFileSync(file, json.set(fs.readFileSync(file, 'utf8'), ['servers', 'theirs'], 2));
  remove(file);
  expect(dataIn(file)).toEqual({ servers: { theirs: 2 } });
});

test('what the client writes while we edit is not lost', () => {
  const file = fileWith('{"starts":1}');
  const edit = editOf(file);
  let reads = 0;
  const addWhileClientWrites = (text) => {
    // The first read is the plan's, the second the edit's own.
    if (++reads === 2) fs.writeFileSync(file, '{"starts":2}');
    return edit.add(text);
  };
  planAdd(home, { ...edit, add: addWhileClientWrites }, 'add').apply();
  expect(dataIn(file)).toEqual({ starts: 2, servers: { ours: 1 } });
});

test.each([
  ['broken JSON', Buffer.from('{"a":'), 'not valid JSON'],
  ['UTF-16', Buffer.from('\uFEFF{}', 'utf16le'), 'not saved as UTF-8'],
])('a file in %s is left alone and named', (_kind, bytes, cause) => {
  const file = fileWith(bytes);
  expect(() => add(file)).toThrow(`${file}: it is ${cause}`);
  expect(fs.readFileSync(file)).toEqual(bytes);
});
