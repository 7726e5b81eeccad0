import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { commitAll, git } from '../snapshots/support.ts';
import { gate, read, sharedWorld } from '../support/delegation.ts';
import { connectMcp, runIdIn } from '../support/mcp.ts';
import { removeScratch, writeFiles } from '../support/scratch.ts';
import { say, shell, write } from '../support/scripted-model.ts';
import { exists, holds } from './support.ts';

const world = sharedWorld();

const TEXT = 'a\nb\nc\nd\ne\n';
const node = (script) => shell(`node -e "${script}"`);
const replace = (path, from, to) =>
  node(`fs.writeFileSync('${path}', fs.readFileSync('${path}','utf8').replace('${from}','${to}'))`);
let tasks = 0;
function run(cwd, steps, ...flags) {
  const message = `task number ${++tasks}.`;
  world.model.on(message, ...steps);
  return world.json(['run', message, '--no-review', ...flags], { cwd });
}

describe('diff and revert', () => {
  test("revert restores bytes, modes and the user's uncommitted work, and can be undone", async () => {
    const cwd = world.project({ text: 'committed', 'run.sh': 'x', binary: Buffer.of(0, 255) });
    commitAll(cwd);
    writeFiles(cwd, { text: TEXT });
    fs.chmodSync(join(cwd, 'run.sh'), 0o755);
    const { mode } = fs.statSync(join(cwd, 'run.sh'));
    const { run_id } = await run(cwd, [
      replace('text', 'c', 'C'),
      node("fs.rmSync('run.sh');fs.rmSync('binary')"),
      write('new/deep/file', 'new\n'),
    ]);

    const { stdout } = await world.cli(['diff', run_id, 'text']);
    expect(stdout).toBe(
      'diff --git a/text b/text\n--- a/text\n+++ b/text\n@@ -1,5 +1,5 @@\n a\n b\n-c\n+C\n d\n e',
    );
    expect(await world.json(['revert', run_id])).toMatchObject({ removed: ['new/deep/file'] });
    expect([read(cwd, 'text'), fs.statSync(join(cwd, 'run.sh')).mode]).toEqual([TEXT, mode]);
    expect([git(cwd, 'status', '--porcelain', 'binary'), fs.existsSync(join(cwd, 'new'))]).toEqual([
      '',
      false,
    ]);

    expect((await world.cli(['revert', run_id])).stdout).toBe('No file was changed.');
    expect((await world.cli(['status', run_id])).stdout).toContain('\nReverted: ');
    await world.cli(['revert', run_id, '--undo']);
    expect((await world.json(['status', run_id])).reverted).toBeUndefined();
    expect([read(cwd, 'new/deep/file'), fs.existsSync(join(cwd, 'run.sh'))]).toEqual(['new\n', false]);
  });

  test("revert refuses files changed since, and leaves a person's edits unless asked", async () => {
    const cwd = world.project({ mine: 'before' });
    const personEdits = async () => {
      writeFiles(cwd, { mine: 'edited' });
      await expect.poll(() => Date.now() - fs.statSync(join(cwd, 'mine')).ctimeMs).toBeGreaterThan(100);
      return write('a', '1');
    };
    const { run_id } = await run(cwd, [personEdits, write('b', '1')]);
    writeFiles(cwd, { a: 'later' });
    const refused = await world.cli(['revert', run_id]);
    expect([refused.exitCode, refused.stderr, read(cwd, 'b')]).toEqual([
      1,
      expect.stringContaining('"a" (changed since)'),
      '1',
    ]);
    expect(await world.json(['revert', run_id, '--skip-changed'])).toMatchObject({
      removed: ['b'],
      person_edits: ['mine'],
    });
    expect([read(cwd, 'a'), read(cwd, 'mine')]).toEqual(['later', 'edited']);
    expect((await world.json(['status', run_id])).reverted).toBe('some');
    await world.cli(['revert', run_id, 'mine']);
    expect(read(cwd, 'mine')).toBe('before');
  });

  test('over MCP a long diff comes in pages that add up to the whole', async () => {
    const cwd = world.project();
    const { run_id } = await run(cwd, [
      write('long', 'a line of text\n'.repeat(1500)),
      write('short', 'x\n'),
    ]);
    const { tool } = await connectMcp(world, { cwd });
    expect((await tool('dsh_diff', { run_id })).text).toMatch(/ask for page 2, or name paths\)$/);
    const pages = await Promise.all(
      [['--page', '1'], ['--page', '2'], ['--all']].map((flags) => world.json(['diff', run_id, ...flags])),
    );
    expect([pages[0].diff + pages[1].diff, pages[1].next_page]).toEqual([pages[2].diff, null]);
    for (const input of [{ page: 3 }, { paths: ['other'] }])
      expect((await tool('dsh_diff', { run_id, ...input })).isError).toBe(true);
    expect((await tool('dsh_apply', { run_id })).text).toContain('no copy of its own');
  });
});

describe('isolate', () => {
  test('the folder is untouched until apply, which merges, makes no commit and can be reverted', async () => {
    const cwd = world.project({ text: TEXT });
    commitAll(cwd);
    writeFiles(cwd, { untracked: 'mine' });
    const index = fs.readFileSync(join(cwd, '.git/index'));
    const check = `${holds(join(cwd, 'text').replaceAll('\\', '/'), 'A')} && ${exists('untracked')} && node -e "fs.writeFileSync('report','')"`;
    const result = await run(cwd, [replace('text', 'a', 'A')], '--isolate', '--check', check);
    expect(result).toMatchObject({ verdict: 'verified', cwd, isolation: { applied: false } });
    expect(read(cwd, 'text')).toBe(TEXT);
    expect((await world.cli(['diff', result.run_id])).stdout).toContain('+A');

    writeFiles(cwd, { text: TEXT.replace('e', 'E') });
    expect(await world.json(['apply', result.run_id])).toMatchObject({ files: 1 });
    expect([read(cwd, 'text'), fs.existsSync(join(cwd, 'report'))]).toEqual(['A\nb\nc\nd\nE\n', false]);
    expect(fs.readFileSync(join(cwd, '.git/index'))).toEqual(index);
    await world.cli(['revert', result.run_id]);
    expect(read(cwd, 'text')).toBe('a\nb\nc\nd\nE\n');
    await world.cli(['apply', result.run_id]);

    const followUp = await run(cwd, [replace('text', 'A', 'again')], '--session', result.session_id);
    expect(followUp.isolation).toEqual({ copy: result.isolation.copy, applied: false });
    await world.cli(['apply', followUp.run_id]);
    expect(read(cwd, 'text')).toBe('again\nb\nc\nd\nE\n');
  });

  test('a file that was reverted by itself stays so when a follow-up is applied', async () => {
    const cwd = world.project();
    const { run_id, session_id } = await run(cwd, [write('kept', '1'), write('unwanted', '1')], '--isolate');
    await world.cli(['apply', run_id]);
    await world.cli(['revert', run_id, 'unwanted']);
    const status = await world.json(['status', run_id]);
    await world.cli(['apply', (await run(cwd, [write('more', '1')], '--session', session_id)).run_id]);
    expect(fs.readdirSync(cwd)).toEqual(['kept', 'more']);
    expect(status).toMatchObject({ reverted: 'some', isolation: { applied: true } });
  });

  test('a conflict changes nothing and names the file, and discard removes only the copy', async () => {
    const cwd = world.project({ text: TEXT, 'node_modules/dep/index.js': 'dep' });
    const { tool } = await connectMcp(world, { cwd });
    world.model.on('conflicting task', replace('text', 'c', 'theirs'), write('another', '1'));
    const { text } = await tool('dsh_send', { message: 'conflicting task', isolate: true, review: false });
    expect(text).toContain('Not applied');
    const run_id = runIdIn(text);
    writeFiles(cwd, { text: TEXT.replace('c', 'ours') });
    expect(await tool('dsh_apply', { run_id })).toEqual({
      isError: true,
      text: expect.stringContaining('"text" (changed on both sides)'),
    });
    expect(fs.readdirSync(cwd)).toEqual(['node_modules', 'text']);

    const { copy, unapplied_files } = (await world.json(['copies'])).find((row) => row.run_id === run_id);
    expect(unapplied_files).toBe(2);
    await tool('dsh_discard', { run_id });
    expect([fs.existsSync(copy), read(cwd, 'node_modules/dep/index.js')]).toEqual([false, 'dep']);
    expect((await tool('dsh_apply', { run_id })).text).toContain('is gone');
  });

  test.each(['elsewhere', 'in the temp folder'])(
    'the worker can use, but not alter, the dependencies, settings and history of a project %s',
    async (where) => {
      const parent = fs.mkdtempSync(join(where === 'elsewhere' ? world.scratch : tmpdir(), 'dshf-'));
      world.onClose(() => removeScratch(parent));
      const cwd = writeFiles(parent, {
        '.gitignore': '.env\nnode_modules/',
        '.env': 'A=1',
        'node_modules/dep/index.js': 'exports.ok = 1',
      });
      commitAll(cwd);
      const steps = [
        node("fs.writeFileSync('.env','A=2');fs.appendFileSync('node_modules/dep/index.js',';')"),
        write('a', '1'),
      ];
      const check = `node -e "assert(require('dep').ok)" && git log --oneline`;
      expect((await run(cwd, steps, '--isolate', '--check', check)).verdict).toBe('verified');
      expect([read(cwd, '.env'), read(cwd, 'node_modules/dep/index.js')]).toEqual(['A=1', 'exports.ok = 1']);
    },
  );

  test('what a person does in the copy is applied too, and what checks write never is', async () => {
    const cwd = world.project();
    const check = ['--check', `node -e "fs.writeFileSync('report',''+Math.random())"`];
    const first = await run(cwd, [write('a', '1')], '--isolate', ...check);
    writeFiles(first.isolation.copy, { between: '1' });
    await run(cwd, [write('b', '1')], '--session', first.session_id, ...check);
    writeFiles(first.isolation.copy, { later: '1' });
    await world.cli(['apply', first.run_id]);
    expect(fs.readdirSync(cwd)).toEqual(['a', 'b', 'between', 'later']);
  });

  test("a package is copied with its repository, and set up by the project's command", async () => {
    const setup = `node -e "fs.writeFileSync('generated','')"`;
    const root = world.project({ shared: '', 'app/.dsh-foreman.json': JSON.stringify({ setup }) });
    commitAll(root);
    const cwd = join(root, 'app');
    const result = await run(
      cwd,
      [write('a', '1')],
      '--isolate',
      '--check',
      exists('../shared', 'generated'),
    );
    expect(result.verdict).toBe('verified');
    await world.cli(['apply', result.run_id]);
    expect(fs.readdirSync(cwd)).toEqual(['.dsh-foreman.json', 'a']);

    writeFiles(cwd, { '.dsh-foreman.json': '{ "setup": "exit 7" }' });
    expect(await run(cwd, [], '--isolate')).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('setup command "exit 7" failed'),
    });
  });

  test('a run that is still going cannot be applied, discarded or reverted', async () => {
    const held = gate(say('Done.'));
    world.model.on('slow task', write('a', '1'), held.step);
    const { run_id } = await world.json(['send', 'slow task', '--isolate', '--no-review'], {
      cwd: world.project(),
    });
    await held.reached;
    for (const command of ['apply', 'discard', 'revert'])
      expect((await world.json([command, run_id])).error).toContain('still running');
    await world.cli(['cancel', run_id]);
    expect(await world.json(['apply', run_id])).toMatchObject({ files: 1 });
  });
});
