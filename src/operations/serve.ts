import { z } from 'zod';
import type { Tokens } from '../http/tokens.ts';
import { parseStrictly } from '../shared/strict-input.ts';
import { identifier, path, queueName } from '../shared/fields.ts';
import { operation } from './operation.ts';

const route = z.string().regex(/^\/[\w./-]*$/, 'must be a path such as /mcp');
const origin = z
  .url('must be an origin such as https://app.example.com')
  .transform((url) => URL.parse(url)?.origin.replace(/^null$/, url) ?? url);

const serveRequest = z.strictObject({
  host: identifier.default('127.0.0.1').describe('The address to listen on'),
  port: z
    .int()
    .min(0)
    .max(65_535)
    .optional()
    .describe('The port (default: DSH_MCP_HTTP_PORT, else 8790; 0: any free one)'),
  path: route.default('/mcp').describe("MCP's route"),
  tasks_path: route
    .optional()
    .describe('The route for publishing (default: DSH_MCP_TASKS_PATH, else /tasks)'),
  token: z
    .string()
    .regex(/^[!-~]+$/, 'takes ASCII with no spaces')
    .optional()
    .describe(
      'Also accept this token, for the queue only. Prefer DSH_MCP_TOKEN: other users can see arguments',
    ),
  allow_origin: z.array(origin).default([]).describe('An Origin header to accept'),
  allow_host: z
    .array(identifier.toLowerCase())
    .default([])
    .describe('A host name by which clients reach this server'),
  rate_limit: z.int().positive().default(6000).describe('Calls a minute for each token'),
});

const serveEnvironment = z.object({
  DSH_MCP_HTTP_PORT: z.coerce.number().int().min(0).max(65_535).default(8790),
  DSH_MCP_TASKS_PATH: route.default('/tasks'),
  DSH_MCP_TOKEN: z.string().trim().optional(),
});

export type ServeRequest = z.output<typeof serveRequest> & { port: number; tasks_path: string };

export const serve = operation({
  name: 'serve',
  description: 'Serve the queue over HTTP: MCP at /mcp, and POST /tasks. Every request needs a token.',
  input: serveRequest,
  effect: 'changes',
  commands: [{ name: 'serve' }],
  async handleLocally(request, context) {
    const env = parseStrictly(serveEnvironment, context.caller.env, 'The environment');
    const defaults = {
      port: env.DSH_MCP_HTTP_PORT,
      tasks_path: env.DSH_MCP_TASKS_PATH,
      token: env.DSH_MCP_TOKEN,
    };
    await (await import('../http/serve.ts')).serve({ ...defaults, ...request }, context);
  },
});

async function withTokens<T>(home: string, use: (tokens: Tokens) => T): Promise<T> {
  const tokens = new (await import('../http/tokens.ts')).Tokens(home);
  try {
    return use(tokens);
  } finally {
    tokens.close();
  }
}

const allowance = (folders: string[]) =>
  folders.length > 0 ? `the queue, and delegation in ${folders.join(', ')}` : 'the queue only';

export const tokenCreate = operation({
  name: 'token_create',
  description:
    'Make a token for serve. It allows the queue only, unless you name folders in which it may delegate.',
  input: z.strictObject({
    name: queueName.describe('A name to know it by'),
    folders: z.array(path).max(100).default([]).describe('A folder in which it may run Harness'),
  }),
  effect: 'changes',
  commands: [{ name: 'token create', arguments: ['<name>'], flags: { folders: '--folder <folder>' } }],
  async handleLocally(request, { home, caller }) {
    const { callerPath, existingFolder } = await import('../runs/folders.ts');
    const grant = {
      ...request,
      folders: request.folders.map((folder) => existingFolder(callerPath(folder, caller))),
    };
    return { ...grant, token: await withTokens(home, (tokens) => tokens.create(grant)) };
  },
  render: ({ token }) => token,
  renderForTerminal: ({ token, folders }) =>
    `${token}\n\nIt allows ${allowance(folders)}. It cannot be shown again.`,
});

export const tokenList = operation({
  name: 'token_list',
  description: 'List the tokens by name, with what each allows.',
  input: z.strictObject({}),
  effect: 'reads',
  commands: [{ name: 'token list' }],
  handleLocally: (_input, { home }) => withTokens(home, (tokens) => ({ tokens: tokens.list() })),
  render: ({ tokens }) =>
    tokens.map(({ name, folders }) => `${name}: ${allowance(folders)}`).join('\n') || 'no tokens',
});

export const tokenRevoke = operation({
  name: 'token_revoke',
  description: 'Make a token stop working, at once.',
  input: z.strictObject({ name: identifier.describe("The token's name") }),
  effect: 'destroys',
  commands: [{ name: 'token revoke', arguments: ['<name>'] }],
  async handleLocally({ name }, { home }) {
    await withTokens(home, (tokens) => tokens.revoke(name));
    return { revoked: name };
  },
  render: ({ revoked }) => `revoked ${revoked}`,
});
