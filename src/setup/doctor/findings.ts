import type { Finding } from '../../operations/doctor.ts';
import type { LocalContext } from '../../operations/operation.ts';
import type { SetupContext } from '../step.ts';

export interface DoctorContext extends SetupContext {
  call: LocalContext;
  /** One of our commands by full paths, to paste into a shell. */
  command: (...args: string[]) => string;
}

export const ok = (id: string, message: string): Finding => ({ id, status: 'ok', message });
export const warn = (id: string, message: string, fix: string): Finding => ({
  id,
  status: 'warn',
  message,
  fix,
});
export const missing = (id: string, message: string, fix: string): Finding => ({
  id,
  status: 'missing',
  message,
  fix,
});
