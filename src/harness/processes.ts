// Harness ends a command's process group, after a 3 s grace, and only while it is alive itself.
// This ends the rest: children that ignore SIGTERM, start their own session, or outlive a killed Harness.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { SECOND } from '../shared/duration.ts';
import { SESSION_MARK } from './host.ts';

const EXIT_LIMIT_MS = 6 * SECOND;
const MAX_SWEEPS = 5;

interface ProcessEntry {
  pid: number;
  parent: number;
  marked: boolean;
}

/** The fields of /proc/PID/stat after the program's name, which may itself hold spaces and brackets. */
function linuxStat(pid: number): string[] {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
}

async function listProcesses(mark: string): Promise<ProcessEntry[]> {
  if (process.platform === 'linux') {
    return readdirSync('/proc')
      .map(Number)
      .filter(Boolean)
      .flatMap((pid) => {
        try {
          const marked = readFileSync(`/proc/${pid}/environ`, 'latin1').split('\0').includes(mark);
          return [{ pid, parent: Number(linuxStat(pid)[1]), marked }];
        } catch {
          // It has exited, or is another user's.
          return [];
        }
      });
  }
  // On Windows Harness holds each command in a job object, which ends the whole tree.
  if (process.platform !== 'darwin') return [];
  const { stdout } = await promisify(execFile)('/bin/ps', ['-Exww', '-o', 'pid=,ppid=,command='], {
    maxBuffer: 2 ** 28,
  });
  return stdout.split('\n').map((line) => {
    const words = line.trim().split(/\s+/);
    return { pid: Number(words[0]), parent: Number(words[1]), marked: words.includes(mark) };
  });
}

function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** Kills every process that a delegated session's worker or checks started, and their descendants. */
export async function killSessionProcesses(sessionId: string): Promise<void> {
  for (let sweep = 0; sweep < MAX_SWEEPS; sweep += 1) {
    const processes = (await listProcesses(`${SESSION_MARK}=${sessionId}`)).filter(
      ({ pid }) => pid !== process.pid,
    );
    const children = Map.groupBy(processes, ({ parent }) => parent);
    const doomed = new Set(processes.filter(({ marked }) => marked));
    if (doomed.size === 0) return;
    for (const { pid } of doomed) {
      for (const child of children.get(pid) ?? []) doomed.add(child);
      signal(pid, 'SIGKILL');
    }
  }
}

function isAlive(pid: number): boolean {
  try {
    // An orphan stays a zombie for as long as init takes to collect it.
    return process.platform === 'linux' ? linuxStat(pid)[0] !== 'Z' : signal(pid, 0);
  } catch {
    return false;
  }
}

/** Waits for a process of ours that was asked to quit, and kills it if it does not. There is no event for a non-child. */
export async function untilExited(pid: number): Promise<void> {
  const deadline = Date.now() + EXIT_LIMIT_MS;
  while (isAlive(pid)) {
    if (Date.now() > deadline) return void signal(pid, 'SIGKILL');
    await sleep(10);
  }
}
