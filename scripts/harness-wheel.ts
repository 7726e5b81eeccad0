import { join } from 'node:path';
import { toolsDir } from './shell.mjs';

/** The wheel under test: the oldest supported one, unless CI asks for another or for `newest`. */
export const wheelVersion = process.env.HARNESS_WHEEL || '0.2.1rc2';
export const wheelDir = join(toolsDir, `harness-${wheelVersion}`);

const system = { darwin: 'macos', win32: 'win' }[process.platform] ?? process.platform;
const suffix = process.platform === 'win32' ? '.exe' : '';
export const wheelExecutable = join(
  wheelDir,
  `deepseek-harness-sdk-runtime-${system}-${process.arch}${suffix}`,
);

export const dshBin = process.env.DSH_BIN || wheelExecutable;
