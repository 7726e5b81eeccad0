// The Stop hook of Claude Code and Codex. It is a program of its own, because every turn waits for it.
import { readFileSync } from 'node:fs';
import { recordClientTurn } from './record.ts';

try {
  recordClientTurn(process.argv[2] === 'codex' ? 'codex' : 'claude', JSON.parse(readFileSync(0, 'utf8')));
} catch {
  // Input that is not JSON: any output or failure of ours would show in the user's session.
}
