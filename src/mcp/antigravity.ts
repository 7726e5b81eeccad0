// Antigravity starts one server for all its projects, and a call names only its conversation.
import { homedir } from 'node:os';
import { join } from 'node:path';

const QUERY = 'SELECT workspace_uris FROM conversation_summaries WHERE conversation_id = ?';

/** The URL of a conversation's first folder. */
export function antigravityFolder(conversation: string): string | undefined {
  const file = join(homedir(), '.gemini', 'antigravity', 'conversation_summaries.db');
  try {
    // Loaded here, so that no other client's start pays for it.
    const db = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(file, {
      readOnly: true,
      timeout: 1000,
    });
    try {
      const [first]: unknown[] = JSON.parse(String(db.prepare(QUERY).get(conversation)?.workspace_uris));
      return typeof first === 'string' ? first : undefined;
    } finally {
      db.close();
    }
  } catch {
    // The file is Antigravity's own and undocumented. Without it the call is treated as any other client's.
    return undefined;
  }
}
