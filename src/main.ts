#!/usr/bin/env node
// The bin. It uses nothing that an old Node lacks, and loads only the face that was asked for.
import module from 'node:module';
import { join } from 'node:path';
import { foremanHome } from './shared/home.ts';
import { isSupportedNode } from './shared/node-version.ts';

const args = process.argv.slice(2);

if (!isSupportedNode(process.versions.node)) {
  const error = `dsh-foreman needs Node 22.19 or 24 and later, and this is ${process.version}: get it from nodejs.org.`;
  if (args.includes('--json'))
    console.log(JSON.stringify({ ok: false, exit_code: 2, reason: 'invalid_input', error }));
  else console.error(error);
  process.exitCode = 2;
} else {
  // Not Node's default place: that is the temp folder, where a worker could plant code for us to load.
  const cache = join(foremanHome(), 'compiled');
  if (process.getBuiltinModule('node:fs').existsSync(cache)) module.enableCompileCache(cache);
  const face =
    args.join(' ') === 'daemon run'
      ? import('./daemon/entry.ts')
      : args.join(' ') === 'mcp'
        ? import('./mcp/stdio.ts')
        : import('./cli/program.ts');
  void face.then(({ main }) => main(args));
}
