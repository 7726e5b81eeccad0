import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { pathOutside } from '../../harness/find-dsh.ts';
import type { DaemonContext } from '../../operations/operation.ts';
import { assertDepth } from '../../runs/admission.ts';
import { formatDuration, SECOND } from '../../shared/duration.ts';
import { ForemanError } from '../../shared/errors.ts';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../../shared/home.ts';
import { clip, oneLine } from '../../shared/text.ts';
import { CLIENT_TITLES, findClient } from '../programs.ts';
import { INVOCATIONS, type Findings, type Invocation } from './clients.ts';
import { HELPER_LIMIT_MS, type Helper } from './names.ts';
import { readHelperSettings } from './settings.ts';

const MAX_PER_SESSION = 8;
const MAX_IN_ALL = 32;
const DENIALS_SHOWN = 10;
/** Both clients run git unasked and outside every sandbox, and git runs the programs that `.git/config` names. */
const NO_REPOSITORY = { GIT_DIR: devNull };

interface HelperRequest {
  helper: Helper;
  from: string;
  prompt: string;
  session_id?: string;
}

export interface HelperReport {
  failed: boolean;
  /** One line, for the notice that wakes the session. */
  summary: string;
  text: string;
}

const running = new Set<HelperRequest>();

/** Says whose a helper's session is, so that a worker can continue its own and none of the user's. */
const ownerFile = (home: string, sessionId: string) => join(home, 'helper-sessions', sessionId);
const ownerOf = ({ helper, from }: HelperRequest) => `${helper} ${from}`;

function assertMayStart(request: HelperRequest, home: string): void {
  const { from, session_id: resume } = request;
  const siblings = [...running].filter((other) => other.from === from);
  if (siblings.length >= MAX_PER_SESSION || running.size >= MAX_IN_ALL) {
    throw new ForemanError(
      'conflict',
      `${MAX_PER_SESSION} helpers may run for one session, and ${MAX_IN_ALL} in all. Wait for one to finish.`,
    );
  }
  if (resume === undefined) return;
  const file = ownerFile(home, resume);
  if (!existsSync(file) || readFileSync(file, 'utf8') !== ownerOf(request)) {
    throw new ForemanError(
      'not_found',
      `${request.helper} has no session ${resume} of yours. Leave out session_id to start a new one.`,
    );
  }
  if (siblings.some((other) => other.session_id === resume)) {
    throw new ForemanError('conflict', `Helper session ${resume} is still working. Wait for its report.`);
  }
}

function reportOf({ sessionId, reply, failure, denied }: Findings, { client }: Invocation): HelperReport {
  const title = CLIENT_TITLES[client];
  const outcome =
    failure === undefined ? `${title} finished` : `${title} failed: ${clip(oneLine(failure), 500)}`;
  const summary =
    denied.length > 0 ? `${outcome}, but ${denied.length} of its tool calls were denied` : outcome;
  const parts = [
    summary,
    ...denied.slice(0, DENIALS_SHOWN).map((denial) => `Denied: ${denial}`),
    sessionId && `To continue it, pass session_id ${sessionId}`,
    reply && `Its own words, unchecked:\n${reply}`,
  ];
  return { failed: failure !== undefined, summary, text: parts.filter(Boolean).join('\n') };
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    // Clients also print notices for people.
    return undefined;
  }
}

/** Reports an empty line once the helper has started. Ends its whole process tree when the caller goes away. */
export async function runHelper(
  request: HelperRequest,
  { services, caller, signal, report }: DaemonContext,
): Promise<HelperReport> {
  const { home, runs, store } = services;
  const { folder } = caller;
  const settings = readHelperSettings(home);
  if (!settings.tools.includes(request.helper)) {
    throw new ForemanError(
      'refused',
      `${request.helper} is turned off. The user can turn helpers on with "dsh-foreman setup --helpers".`,
    );
  }
  const [run] = store.list(1, request.from);
  const depth = run ? run.depth + 1 : caller.depth;
  assertDepth({ ...caller, depth });
  assertMayStart(request, home);

  const invocation = INVOCATIONS[request.helper]({
    home,
    folder,
    settings,
    readOnly: caller.readOnly === true,
    resume: request.session_id,
  });
  const inherited = runs.active(request.from)[0]?.env ?? caller.env;
  const PATH = pathOutside([inherited.PATH ?? '', ...settings.path].join(delimiter), folder);
  const keyless = Object.entries(inherited).filter(([name]) => !/_(?:KEY|TOKEN)$/i.test(name));
  const child = execa(findClient(invocation.client, PATH), invocation.args, {
    cwd: folder,
    env: {
      ...Object.fromEntries(keyless),
      ...invocation.env,
      ...(!settings.git && NO_REPOSITORY),
      PATH,
      DSH_FOREMAN_DEPTH: String(depth + 1),
    },
    extendEnv: false,
    input: request.prompt,
    buffer: { stdout: false },
    cancelSignal: signal,
    timeout: HELPER_LIMIT_MS,
    killDescendants: true,
    forceKillAfterDelay: SECOND,
    reject: false,
  });
  running.add(request);
  report('');
  const findings: Findings = { denied: [] };
  try {
    for await (const line of child) invocation.read(parseLine(line), findings);
    const { timedOut, isCanceled, stderr, exitCode, signal: killedBy, code } = await child;
    if (timedOut) findings.failure = `it ran for ${formatDuration(HELPER_LIMIT_MS)}, which is the limit`;
    else if (isCanceled) findings.failure = 'it was cancelled';
    else if (findings.reply === undefined)
      findings.failure ??= `it ended (${code ?? killedBy ?? `exit ${exitCode}`}) with no result. ${stderr.slice(-400)}`;
  } finally {
    running.delete(request);
  }
  if (findings.sessionId && /^[\w-]+$/.test(findings.sessionId)) {
    const file = ownerFile(home, findings.sessionId);
    mkdirSync(dirname(file), PRIVATE_FOLDER);
    writeFileSync(file, ownerOf(request), PRIVATE_FILE);
  }
  return reportOf(findings, invocation);
}
