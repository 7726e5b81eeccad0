// How each client is started for one task, and how its output is read. Neither may load the project's own settings:
// the worker can write those, and their hooks and servers would run outside every sandbox.
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { DENIAL } from '../../evidence/check-log.ts';
import { providerKey, readProvider } from '../../setup/provider.ts';
import { ForemanError } from '../../shared/errors.ts';
import { clip } from '../../shared/text.ts';
import type { ClientName } from '../programs.ts';
import type { Helper } from './names.ts';
import type { HelperSettings } from './settings.ts';

export interface Assignment {
  home: string;
  folder: string;
  readOnly: boolean;
  resume: string | undefined;
  settings: HelperSettings;
}

export interface Findings {
  sessionId?: string;
  reply?: string;
  failure?: string;
  denied: string[];
}

export interface Invocation {
  client: ClientName;
  args: string[];
  env: Record<string, string>;
  /** Adds what one JSON line of output says. */
  read(event: unknown, findings: Findings): void;
}

const claudeEvent = z.object({
  type: z.string(),
  session_id: z.string().optional(),
  subtype: z.string().optional(),
  result: z.string().optional(),
  is_error: z.boolean().optional(),
  errors: z.array(z.string()).optional(),
  permission_denials: z.array(z.object({ tool_name: z.string(), tool_input: z.unknown() })).default([]),
});

function claude({ readOnly, resume, settings }: Assignment, env: Record<string, string> = {}): Invocation {
  // The user's allow rules hold in every mode, so a read-only helper is not given the other tools at all.
  const permissions = readOnly
    ? ['--permission-mode=dontAsk', '--tools=Read,Glob,Grep', '--strict-mcp-config']
    : [
        `--permission-mode=${settings.permission_mode}`,
        ...settings.allowed_tools.map((rule) => `--allowedTools=${rule}`),
      ];
  return {
    client: 'claude',
    args: [
      '-p',
      '--output-format=stream-json',
      '--verbose',
      '--setting-sources=user',
      ...permissions,
      ...(resume ? [`--resume=${resume}`] : []),
    ],
    env,
    read(line, findings) {
      const event = claudeEvent.safeParse(line).data;
      findings.sessionId ??= event?.session_id;
      if (event?.type !== 'result') return;
      // `subtype` can be "success" for a failure, and denied tools are no error.
      if (event.is_error)
        findings.failure = event.result ?? event.errors?.join('; ') ?? event.subtype ?? 'unknown';
      else findings.reply = event.result ?? '';
      findings.denied.push(
        ...event.permission_denials.map(
          (denial) => `${denial.tool_name} ${clip(JSON.stringify(denial.tool_input ?? {}), 200)}`,
        ),
      );
    },
  };
}

function claudeOnProvider(assignment: Assignment): Invocation {
  const provider = readProvider(assignment.home);
  if (provider?.api !== 'anthropic-messages') {
    throw new ForemanError(
      'unavailable',
      'This helper needs a provider that speaks anthropic-messages. The user can add one with "dsh-foreman setup --provider".',
    );
  }
  const models = [
    'ANTHROPIC_DEFAULT_OPUS_MODEL',
    'ANTHROPIC_DEFAULT_SONNET_MODEL',
    'ANTHROPIC_DEFAULT_HAIKU_MODEL',
    'CLAUDE_CODE_SUBAGENT_MODEL',
  ];
  return claude(assignment, {
    ...Object.fromEntries(models.map((name) => [name, provider.models[0] ?? ''])),
    ANTHROPIC_BASE_URL: provider.url,
    ANTHROPIC_AUTH_TOKEN: providerKey(provider),
    // In the user's own folder a claude.ai login would win, and the provider would answer 401.
    CLAUDE_CONFIG_DIR: join(assignment.home, 'claude-code-provider'),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  });
}

const codexEvent = z.object({
  type: z.string(),
  thread_id: z.string().optional(),
  error: z.object({ message: z.string() }).optional(),
  item: z
    .object({
      type: z.string(),
      text: z.string().optional(),
      status: z.string().optional(),
      command: z.string().optional(),
      aggregated_output: z.string().optional(),
      tool: z.string().optional(),
      error: z.object({ message: z.string() }).nullish(),
    })
    .optional(),
});

const selfAndAbove = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...selfAndAbove(dirname(folder))];

function codex({ folder, readOnly, resume }: Assignment): Invocation {
  const untrusted = selfAndAbove(folder).map((path) => `${JSON.stringify(path)}={trust_level="untrusted"}`);
  let lastMessage = '';
  return {
    client: 'codex',
    args: [
      'exec',
      '--json',
      '--skip-git-repo-check',
      `--sandbox=${readOnly ? 'read-only' : 'workspace-write'}`,
      // Nobody is there to ask, so whatever would need approval is refused.
      '--config=approval_policy="never"',
      `--config=projects={${untrusted.join(',')}}`,
      ...(resume ? ['resume', resume] : []),
      '-',
    ],
    env: {},
    read(line, findings) {
      const { type, thread_id, error, item } = codexEvent.safeParse(line).data ?? {};
      findings.sessionId ??= thread_id;
      if (type === 'turn.failed') findings.failure = error?.message ?? 'unknown';
      if (type === 'turn.completed') findings.reply = lastMessage;
      if (type !== 'item.completed' || !item) return;
      if (item.type === 'agent_message') lastMessage = item.text ?? '';
      const blocked =
        item.status === 'failed' &&
        (DENIAL.test(item.aggregated_output ?? '') || /approv/i.test(item.error?.message ?? ''));
      if (blocked || item.status === 'declined')
        findings.denied.push(clip(item.command ?? item.tool ?? item.type, 200));
    },
  };
}

export const INVOCATIONS: Record<Helper, (assignment: Assignment) => Invocation> = {
  subagent_claude_code: claudeOnProvider,
  subagent_claude_code_claude: claude,
  subagent_codex: codex,
};
