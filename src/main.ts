#!/usr/bin/env node
// The bin. It uses nothing that an old Node lacks, and loads only the face that was asked for.
import module from 'node:module';
import { join } from 'node:path';
import { foremanHome } from './shared/home.ts';
import { isSupportedNode } from './shared/node-version.ts';

const args = process.argv.slice(2);

if (!isSupportedNode(process.versions.node)) {
  const error = `dsh-foreman needs Node 22.19 or 24 and later, and this is ${process.version}: get it from nodejs.org.`;
  // For `doctor` an old Node is a finding and not bad usage, and agents read it from dshx's keys.
  const failure =
    args.find((arg) => !arg.startsWith('-')) === 'doctor'
      ? {
          exit_code: 1,
          node_version: process.versions.node,
          node_supported: false,
          dsh_available: false,
          dsh_version: null,
          dsh_bin: null,
          api_key_present: Boolean(process.env.DEEPSEEK_API_KEY),
          base_url_present: Boolean(process.env.DEEPSEEK_BASE_URL),
          cwd: process.cwd(),
        }
      : { exit_code: 2, reason: 'invalid_input' };
  if (args.includes('--json')) console.log(JSON.stringify({ ok: false, ...failure, error }));
  else console.error(error);
  process.exitCode = failure.exit_code;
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
