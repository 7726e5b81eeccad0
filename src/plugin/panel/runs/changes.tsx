import { useState } from 'react';
import type { ChangeLists } from '../../../runs/result.ts';
import { call } from '../api.ts';
import { useWords } from '../language.ts';
import { Loaded, Section, useLoaded } from '../ui.tsx';

const FILES_AT_ONCE = 100;
const LINE_TONES = new Map([
  ['+', 'good'],
  ['-', 'bad'],
  ['@', 'idle'],
]);

interface File {
  kind: 'created' | 'modified' | 'deleted' | 'renamed';
  path: string;
  from?: string;
  added?: number | null;
  removed?: number | null;
}

export const filesOf = ({ created, modified, deleted, renamed }: ChangeLists): File[] =>
  [
    ...created.map((file): File => ({ ...file, kind: 'created' })),
    ...modified.map((file): File => ({ ...file, kind: 'modified' })),
    ...renamed.map((file): File => ({ ...file, kind: 'renamed' })),
    ...deleted.map((path): File => ({ path, kind: 'deleted' })),
  ].sort((a, b) => a.path.localeCompare(b.path));

function Counts({ added, removed }: Pick<File, 'added' | 'removed'>) {
  return (
    <span className="dshf-line">
      {!!added && (
        <span className="dshf-count" data-tone="good">
          +{added}
        </span>
      )}
      {!!removed && (
        <span className="dshf-count" data-tone="bad">
          −{removed}
        </span>
      )}
    </span>
  );
}

/** One page of a file's diff, and on request the next. */
function DiffPage({ runId, path, page }: { runId: string; path: string; page: number }) {
  const { run: words } = useWords();
  const [continued, setContinued] = useState(false);
  return (
    <Loaded from={useLoaded(path, () => call('dsh_diff', { run_id: runId, paths: [path], page }))}>
      {({ diff, next_page }) => {
        const lines = diff.replace(/\n$/, '').split('\n');
        // The row already names the file, so the header shows only where it is all there is.
        const start =
          page === 1
            ? Math.max(
                0,
                lines.findIndex((line) => line.startsWith('@@')),
              )
            : 0;
        return (
          <>
            {lines.slice(start).map((line, index) => (
              <span key={index} data-tone={LINE_TONES.get(line.charAt(0))}>
                {line || ' '}
              </span>
            ))}
            {next_page !== null &&
              (continued ? (
                <DiffPage runId={runId} path={path} page={next_page} />
              ) : (
                <button className="dshf-button" onClick={() => setContinued(true)}>
                  {words.showMore}
                </button>
              ))}
          </>
        );
      }}
    </Loaded>
  );
}

function FileRow({ runId, file, startsOpen }: { runId: string; file: File; startsOpen: boolean }) {
  const { run: words } = useWords();
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="dshf-row">
        <span className="dshf-fill dshf-code">{file.from ? `${file.from} → ${file.path}` : file.path}</span>
        <span className="dshf-facts">{words.changeKinds[file.kind]}</span>
        <Counts {...file} />
      </summary>
      {isOpen && (
        <div className="dshf-output" tabIndex={0}>
          <div>
            <DiffPage runId={runId} path={file.path} page={1} />
          </div>
        </div>
      )}
    </details>
  );
}

export function Changes({ title, runId, changes }: { title: string; runId: string; changes: ChangeLists }) {
  const { run: words } = useWords();
  const [shown, setShown] = useState(FILES_AT_ONCE);
  const files = filesOf(changes);
  return (
    <Section title={title} aside={<Counts added={changes.lines_added} removed={changes.lines_removed} />}>
      <div className="dshf-card">
        {files.length === 0 && <p className="dshf-row dshf-muted">{words.noChanges}</p>}
        {files.slice(0, shown).map((file, index) => (
          <FileRow key={file.path} runId={runId} file={file} startsOpen={index === 0} />
        ))}
      </div>
      {files.length > shown && (
        <button className="dshf-button" onClick={() => setShown(shown + FILES_AT_ONCE)}>
          {`${words.showMore} (${files.length - shown})`}
        </button>
      )}
    </Section>
  );
}
