// Unpacks DeepSeek's official Harness wheel into .tools. The wheel is a zip of a native program: no Python is needed.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unzipSync } from 'fflate';
import { wheelDir, wheelExecutable, wheelVersion } from './harness-wheel.ts';
import { fail } from './shell.mjs';

const PROJECT = 'deepseek-harness-runtime-bin';
const RUNTIME_FOLDER = 'deepseek_harness_runtime/runtime/';
const PLATFORM_TAGS = {
  'linux-x64': /manylinux.*_x86_64\.whl$/,
  'linux-arm64': /manylinux.*_aarch64\.whl$/,
  'darwin-x64': /macosx.*_x86_64\.whl$/,
  'darwin-arm64': /macosx.*_arm64\.whl$/,
  'win32-x64': /win_amd64\.whl$/,
};

async function download(url, headers) {
  const response = await fetch(url, { headers }).catch((error) =>
    fail(`Could not reach ${url}: ${error.cause}`),
  );
  if (!response.ok) fail(`${url} answered ${response.status}. Set DSH_BIN to use a Harness that you have.`);
  return response;
}

async function findWheel() {
  const index = `${(process.env.PIP_INDEX_URL || 'https://pypi.org/simple').replace(/\/$/, '')}/${PROJECT}/`;
  const { files } = await (await download(index, { accept: 'application/vnd.pypi.simple.v1+json' })).json();
  const wheel = files
    .filter(
      (file) => !file.yanked && PLATFORM_TAGS[`${process.platform}-${process.arch}`]?.test(file.filename),
    )
    .filter((file) => wheelVersion === 'newest' || file.filename.includes(`-${wheelVersion}-`))
    .toSorted((a, b) => a.filename.localeCompare(b.filename, 'en', { numeric: true }))
    .at(-1);
  if (!wheel) fail(`There is no ${PROJECT} ${wheelVersion} for this system. Set DSH_BIN to your own dsh.`);
  return { ...wheel, url: new URL(wheel.url, index) };
}

if (!process.env.DSH_BIN && !existsSync(wheelExecutable)) {
  const wheel = await findWheel();
  console.error(`Downloading ${wheel.filename} (about 100 MB)`);
  const archive = await (await download(wheel.url)).bytes();
  if (createHash('sha256').update(archive).digest('hex') !== wheel.hashes.sha256) {
    fail(`${wheel.filename} does not match its published checksum. Try again.`);
  }
  const staging = `${wheelDir}.partial`;
  const runtime = unzipSync(archive, { filter: ({ name }) => name.startsWith(RUNTIME_FOLDER) });
  for (const [name, bytes] of Object.entries(runtime)) {
    const path = join(staging, name.slice(RUNTIME_FOLDER.length));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, bytes, { mode: 0o755 });
  }
  rmSync(wheelDir, { recursive: true, force: true });
  renameSync(staging, wheelDir);
}
