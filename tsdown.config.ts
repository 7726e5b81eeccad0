import { readFileSync } from 'node:fs';
import { defineConfig, type UserConfig } from 'tsdown';
import { bundledLicences } from './scripts/bundled-licences.ts';

const common = {
  platform: 'node',
  target: 'node22',
  fixedExtension: false,
  minify: true,
  dts: false,
  // Puppeteer loads yauzl only to download a browser, which we never do.
  deps: { onlyBundle: false, neverBundle: ['yauzl'] },
  // The package's default entry is a UMD file whose dynamic requires break once bundled.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  logLevel: 'warn',
} satisfies UserConfig;

// Harness's page loads a plugin as one script that registers a CommonJS factory, and supplies React to it.
const page = {
  ...common,
  entry: { client: 'src/plugin/panel/index.tsx' },
  define: { PANEL_CSS: JSON.stringify(readFileSync('src/plugin/panel/panel.css', 'utf8')) },
  target: 'es2023',
  format: 'cjs',
  outExtensions: () => ({ js: '.js' }),
  deps: { neverBundle: ['react', 'react/jsx-runtime'] },
  outputOptions: {
    postBanner: 'window.__ModuleLoader__.load({id:"dsh-foreman",factory(require){const exports={};',
    postFooter: 'return exports}});',
  },
} satisfies UserConfig;

export default defineConfig([
  { ...common, entry: { cli: 'src/main.ts' }, plugins: [bundledLicences('cli.licences.txt')] },
  { ...common, entry: { 'dsh-turn-hook': 'src/callbacks/turns/hook.ts' } },
  { ...common, entry: { plugin: 'src/plugin/index.ts' }, plugins: [bundledLicences('plugin.licences.txt')] },
  page,
]);
