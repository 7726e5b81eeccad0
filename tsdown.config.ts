import { defineConfig, type UserConfig } from 'tsdown';

const common = {
  platform: 'node',
  target: 'node22',
  fixedExtension: false,
  minify: true,
  dts: false,
  deps: { onlyBundle: false },
  // The package's default entry is a UMD file whose dynamic requires break once bundled.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  logLevel: 'warn',
} satisfies UserConfig;

export default defineConfig([{ ...common, entry: { cli: 'src/main.ts' } }]);
