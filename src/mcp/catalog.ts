// What a client lists is paid for in every request of the main agent, so it says as little as will do.
import type { Tool } from '@modelcontextprotocol/server';
import type { Operation, ToolSet } from '../operations/operation.ts';
import { describeInput, isRequired, type Field } from '../operations/schema.ts';

export type Listing = ToolSet | 'all';

// Codex shows a model only the first 250 characters of this until it looks the tools up.
export const INSTRUCTIONS =
  'dsh_send hands coding work to the cheap DeepSeek Harness and waits for a verified result. It can take an hour: from exec, start with // @exec: {"yield_time_ms": 3600000}';

export const CALL_TOOL = 'dsh_call';

function compact(field: Field, terse: boolean): object {
  const listed = Object.entries(field.properties ?? {}).filter(
    ([, property]) => !(terse && property.unlisted),
  );
  return {
    type: field.duration && terse ? 'string' : field.type,
    anyOf: field.duration && terse ? undefined : field.anyOf?.map((choice) => compact(choice, terse)),
    enum: field.enum,
    items: field.items && compact(field.items, terse),
    properties:
      field.properties &&
      Object.fromEntries(listed.map(([name, property]) => [name, compact(property, terse)])),
    required: field.required,
    description: terse ? field.brief : field.description,
  };
}

/** `terse` is for the default list: it keeps only `brief` descriptions, and no `unlisted` fields. */
export function describeTool({ name, description, input, effect }: Operation, terse: boolean): Tool {
  return {
    name,
    description,
    inputSchema: JSON.parse(JSON.stringify(compact(describeInput(input), terse))) as Tool['inputSchema'],
    annotations: effect === 'reads' ? { readOnlyHint: true } : { destructiveHint: effect === 'destroys' },
  };
}

/** `dsh_read_session(session_id)`: a tool with its required arguments. */
export function signature({ name, input }: Operation): string {
  const required = Object.entries(input.shape).filter(([, field]) => isRequired(field));
  return `${name}(${required.map(([field]) => field).join(',')})`;
}

const NAMED_IN_CALL_TOOL =
  /^dsh_(status|diff|revert|apply|discard|resume|update_queued|list_runs|list_models|\w*(workspace|session)\w*)$/;

function callTool(tools: Operation[]): Tool {
  const named = tools.filter(({ name }) => NAMED_IN_CALL_TOOL.test(name));
  return {
    name: CALL_TOOL,
    description: `Call another tool: ${named.map(signature).join(' ')}. An unknown name lists all.`,
    inputSchema: {
      type: 'object',
      properties: { name: { type: 'string' }, arguments: { type: 'object' } },
      required: ['name'],
    },
    annotations: { destructiveHint: true },
  };
}

export function listTools(tools: Operation[], listing: Listing): Tool[] {
  const listed = tools.filter(({ tool }) => listing === 'all' || tool?.includes(listing));
  const described = listed.map((operation) => describeTool(operation, listing === 'default'));
  return listing === 'queue' ? described : [...described, callTool(tools)];
}
