// One call of each operation that answers. `prepare` is not timed; `call` gives the tool's input and the command's words.
import { ask, gate } from '../../test/support/delegation.ts';
import { runIdIn } from '../../test/support/mcp.ts';
import { say, shell, stall } from '../../test/support/scripted-model.ts';

export async function operationCases(world, { tool }, cwd) {
  world.model.on('Edit it', shell('echo more >> notes.txt'));
  const text = async (name, input) => (await tool(name, input)).text;
  const first = await world.json(['run', 'Edit it', '--no-review'], { cwd });
  const { session_id, run_id: ended } = first;
  const send = async (message, more) =>
    runIdIn(await text('dsh_send', { message, session_id, review: false, ...more }));
  const isolated = () => send('Edit it', { session_id: undefined, cwd, isolate: true });
  const cancelAll = () => tool('dsh_cancel', { session_id });
  async function stalled() {
    const hold = gate(say('Done.'));
    world.model.on('Hold on', () => (hold.step(), stall()));
    const id = await send('Hold on', { wait: false });
    await hold.reached;
    world.model.on('Hold on', say('Done.'));
    return id;
  }
  const publish = async () => /t-[\w-]+/.exec(await text('task_publish', { task: 'A task' }))[0];
  const claimed = async () => (await publish(), /task id: (\S+)/.exec(await text('task_claim', {}))[1]);
  const task = await claimed();
  await tool('task_complete', { id: task, result: 'ok' });
  const batchFile = world.project({
    'batch.json': '{"tasks":[{"id":"a","message":"Hello"},{"id":"b","message":"Hello"}]}',
  });
  const tasks = ['a', 'b'].map((id) => ({ id, message: 'Hello' }));
  const onRun = (word) => (run_id) => [{ run_id }, [word, run_id]];
  const onEnded = (word) => () => onRun(word)(ended);
  const plain =
    (...words) =>
    () => [{}, words];

  return [
    { name: 'dsh_send', call: () => [{ message: 'Hello', cwd }, ['run', 'Hello']] },
    { name: 'dsh_ask', call: () => [{ task: 'Hello', cwd, sessionId: session_id }] },
    { name: 'dsh_batch', call: () => [{ tasks, cwd }, ['batch', `${batchFile}/batch.json`]] },
    { name: 'dsh_wait', call: onEnded('wait') },
    { name: 'dsh_status', call: onEnded('status') },
    { name: 'dsh_diff', call: onEnded('diff') },
    { name: 'dsh_revert', prepare: () => send('Edit it'), call: onRun('revert') },
    { name: 'dsh_apply', prepare: isolated, call: onRun('apply') },
    { name: 'dsh_discard', prepare: isolated, call: onRun('discard') },
    { name: 'dsh_cancel', prepare: stalled, call: onRun('cancel') },
    {
      name: 'dsh_answer',
      prepare() {
        world.model.on('Ask me', ask({ id: 'q', question: 'Which?' }));
        return send('Ask me');
      },
      call: (run_id) => [
        { run_id, answers: [{ text: 'This' }], wait: true },
        ['answer', run_id, 'This', '--wait'],
      ],
    },
    {
      name: 'dsh_update_queued',
      prepare: async () => (await stalled(), send('Later', { wait: false })),
      call: (run_id) => [{ run_id, action: 'remove' }, ['queued', run_id, 'remove']],
      after: cancelAll,
    },
    {
      name: 'dsh_resume',
      async prepare() {
        world.model.on('Go silent', stall);
        const id = await send('Go silent', { no_progress: '200ms' });
        world.model.on('Go silent', say('Done.'));
        return id;
      },
      call: onRun('resume'),
    },
    { name: 'dsh_list_runs', call: plain('runs') },
    { name: 'dsh_list_copies', call: plain('copies') },
    { name: 'dsh_usage', call: plain('usage') },
    { name: 'dsh_list_models', call: plain('models') },
    { name: 'dsh_list_workspaces', call: plain('workspaces') },
    { name: 'dsh_create_workspace', call: () => [{ path: cwd }, ['new-workspace', cwd]] },
    {
      name: 'dsh_rename_workspace',
      call: () => [{ path: cwd, title: 'New' }, ['rename-workspace', cwd, 'New']],
    },
    { name: 'dsh_list_sessions', call: plain('sessions') },
    { name: 'dsh_read_session', call: () => [{ session_id }, ['read', session_id]] },
    { name: 'dsh_rename_session', call: () => [{ session_id, title: 'New' }, ['rename', session_id, 'New']] },
    { name: 'dsh_session_activity', call: () => [{ session_id }, ['activity', session_id]] },
    { name: 'dsh_cli_info', call: () => [{}] },
    { name: 'task_publish', call: () => [{ task: 'A task' }, ['task', 'publish', 'A task']] },
    { name: 'task_claim', prepare: publish, call: plain('task', 'claim') },
    { name: 'task_complete', prepare: publish, call: (id) => [{ id }, ['task', 'complete', id]] },
    { name: 'task_cancel', prepare: publish, call: (id) => [{ id }, ['task', 'cancel', id]] },
    { name: 'task_wait', call: () => [{ id: task }, ['task', 'wait', task]] },
    { name: 'task_show', call: () => [{ id: task }, ['task', 'show', task]] },
    { name: 'task_list', call: plain('task', 'list') },
    {
      name: 'status_report',
      call: () => [{ job: 'j', state: 'progress' }, ['task', 'status', 'progress', '--job', 'j']],
    },
    { name: 'status_reports', call: plain('task', 'reports') },
    { name: 'connector_status', call: plain('task', 'info') },
    { name: 'follow', call: () => [undefined, ['follow', session_id]] },
    { name: 'turns', call: () => [undefined, ['turns', '--since', '1h']] },
    { name: 'daemon status', call: () => [undefined, ['daemon', 'status']] },
    { name: 'doctor', call: () => [undefined, ['doctor']] },
    { name: 'setup --dry-run', call: () => [undefined, ['setup', '--dry-run', '--client', 'cursor']] },
  ];
}
