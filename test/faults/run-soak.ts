import { join } from 'node:path';
import { execa } from 'execa';
import { makeScratch, removeScratch } from '../support/scratch.ts';

const DISK_BYTES = 128 * 1024 * 1024;

/** Runs soak.ts with a small disk of its own, which bubblewrap mounts for it alone. `noDisk` says why it had none. */
export async function runSoak(runs, seed) {
  const disk = makeScratch();
  const mount = ['--dev-bind', '/', '/', '--size', String(DISK_BYTES), '--tmpfs', disk, '--die-with-parent'];
  try {
    const probe = await execa('bwrap', [...mount, 'true'], { reject: false });
    const plan = JSON.stringify({ runs, seed, disk: probe.failed ? undefined : disk });
    const driver = [process.execPath, join(import.meta.dirname, 'soak.ts'), plan];
    const [program, ...args] = probe.failed ? driver : ['bwrap', ...mount, ...driver];
    const { stdout } = await execa(program, args, { stderr: 'inherit' });
    return { ...JSON.parse(stdout), noDisk: probe.failed ? probe.stderr || probe.shortMessage : undefined };
  } finally {
    removeScratch(disk);
  }
}
