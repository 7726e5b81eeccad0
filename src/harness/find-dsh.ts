import { execFileSync } from 'node:child_process';
import { delimiter, isAbsolute, win32 } from 'node:path';
import which from 'which';
import { ForemanError } from '../shared/errors.ts';
import type { Environment } from '../shared/home.ts';
import { isInside } from '../shared/paths.ts';

export interface DshCommand {
  program: string;
  /** Arguments that come before dsh's own. */
  args: string[];
}

const MAC_APP = 'DeepSeek Harness.app/Contents/Resources/runtime/cli/bin/dsh';
const WINDOWS_CLI = String.raw`resources\runtime\cli\bin\dsh.cmd`;

/** Where `dsh` may be, best first. */
export function dshCandidates(env: Environment, platform: NodeJS.Platform): string[] {
  if (platform === 'darwin')
    return [`/Applications/${MAC_APP}`, `${env.HOME}/Applications/${MAC_APP}`, 'dsh'];
  if (platform !== 'win32' || !env.LOCALAPPDATA) return ['dsh'];
  return ['dsh', win32.join(env.LOCALAPPDATA, 'Programs', 'DeepSeek Harness', WINDOWS_CLI)];
}

/** The desktop app's `dsh` when it was installed to a folder of the user's choosing. */
function fromWindowsRegistry(): string[] {
  const query = String.raw`[Console]::OutputEncoding = [Text.Encoding]::UTF8; Get-ItemProperty HKCU:\Software\Microsoft\Windows\CurrentVersion\Uninstall\*, HKLM:\Software\Microsoft\Windows\CurrentVersion\Uninstall\* | Where-Object DisplayName -like 'DeepSeek Harness*' | ForEach-Object InstallLocation`;
  const powershell = win32.join(
    process.env.SystemRoot ?? '',
    String.raw`System32\WindowsPowerShell\v1.0\powershell.exe`,
  );
  try {
    const folders = execFileSync(powershell, ['-NoProfile', '-Command', query], {
      encoding: 'utf8',
      windowsHide: true,
    });
    return folders.split(/\r?\n/).flatMap((folder) => (folder ? [win32.join(folder, WINDOWS_CLI)] : []));
  } catch {
    return [];
  }
}

/** A PATH without the entries that a worker in `folder` could write, such as its `node_modules/.bin`. */
export const pathOutside = (path = '', folder?: string): string =>
  path
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && !(folder && isInside(folder, entry)))
    .join(delimiter);

export function findDsh(env: Environment): DshCommand {
  const locate = (name: string) =>
    which.sync(name, { path: pathOutside(env.PATH) || delimiter, nothrow: true });
  if (env.DSH_BIN) {
    const program = locate(env.DSH_BIN);
    if (program) return { program, args: [] };
    throw new ForemanError(
      'unavailable',
      `DSH_BIN is ${env.DSH_BIN}, which is not a program. Correct it or unset it.`,
    );
  }
  if (env.DSHX_DSH_BIN) return { program: process.execPath, args: [env.DSHX_DSH_BIN] };
  const first = (names: string[]) => names.map(locate).find(Boolean);
  const program =
    first(dshCandidates(env, process.platform)) ??
    (process.platform === 'win32' ? first(fromWindowsRegistry()) : null);
  if (program) return { program, args: [] };
  throw new ForemanError(
    'unavailable',
    'DeepSeek Harness was not found. Install its desktop app, or run "pip install --pre deepseek-harness-runtime-bin", or set DSH_BIN to your dsh.',
  );
}
