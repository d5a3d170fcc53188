import { signal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import { clip, messageOf } from '../format';
import { RunView } from '../run/run-view';
import { FileButton } from '../ui/fields';
import { Overview } from './overview';
import { readRuns, type SavedRun } from './read-file';
import { sampleReports, sampleState } from './samples';

type Reading = { runs: SavedRun[]; faults: string[]; opened?: SavedRun };

const MAX_FAULTS_SHOWN = 5;

const reading = signal<Reading>({ runs: [], faults: [] });
const isBusy = signal(false);
const isDragging = signal(false);
let latestRequest = 0;

async function open(files: (File | Promise<File>)[]): Promise<void> {
  const request = ++latestRequest;
  isBusy.value = true;
  const found: SavedRun[][] = [];
  const faults: string[] = [];
  for (const file of files) {
    try {
      found.push(await readRuns(await file));
    } catch (error) {
      faults.push(`Could not read ${file instanceof File ? file.name : 'the sample'}. ${messageOf(error)}`);
    }
  }
  if (request !== latestRequest) return;
  const runs = found.flat();
  reading.value = { runs, faults, opened: runs.length === 1 ? runs[0] : undefined };
  isBusy.value = false;
}

/** The whole window takes a drop, since a file that misses the target would replace the page. */
function acceptDrops(): () => void {
  const listening = new AbortController();
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    const hear = (event: DragEvent): void => {
      event.preventDefault();
      isDragging.value = type === 'dragover';
      if (type === 'drop' && event.dataTransfer?.files.length) void open([...event.dataTransfer.files]);
    };
    addEventListener(type, hear, { signal: listening.signal });
  }
  return () => listening.abort();
}

export function InspectorPage() {
  const { runs, faults, opened } = reading.value;
  useEffect(acceptDrops, []);
  const top = useRef<HTMLDivElement>(null);
  function show(run: SavedRun | undefined): void {
    reading.value = { ...reading.value, opened: run };
    // The button that was pressed goes away, so the keyboard starts again from the top, as the view does.
    top.current?.focus();
    scrollTo(0, 0);
  }
  return (
    <div class="stack inspector">
      <DropZone isCompact={runs.length > 0} />
      <div class="unseen" tabIndex={-1} ref={top} />
      {faults.length > 0 && (
        <div class="alert bad" role="alert">
          {faults.slice(0, MAX_FAULTS_SHOWN).map((fault, index) => (
            <p key={index}>{clip(fault, 500)}</p>
          ))}
          {faults.length > MAX_FAULTS_SHOWN && <p>And {faults.length - MAX_FAULTS_SHOWN} more could not be read.</p>}
        </div>
      )}
      {opened && (
        <div class="actions">
          {runs.length > 1 && (
            <button type="button" class="small" onClick={() => show(undefined)}>
              ← All runs
            </button>
          )}
          <span class="mono quiet">{opened.name}</span>
        </div>
      )}
      {opened ? (
        <RunView key={opened} snapshot={opened.snapshot} />
      ) : (
        runs.length > 0 && <Overview runs={runs} onOpen={show} />
      )}
    </div>
  );
}

function DropZone({ isCompact }: { isCompact: boolean }) {
  return (
    <div class={`drop-zone ${isCompact ? 'compact' : ''} ${isDragging.value ? 'dragging' : ''}`}>
      <div>
        <h2>Drop in a saved state, or reports</h2>
        <p class="quiet">From any app that uses flyball. Files are read in this tab and are not uploaded.</p>
      </div>
      <div class="actions">
        <FileButton label="Choose files" multiple primary={!isCompact} onFiles={open} />
        <button type="button" onClick={() => open([sampleState()])}>
          Sample state
        </button>
        <button type="button" onClick={() => open([sampleReports()])}>
          Sample reports
        </button>
      </div>
      {isBusy.value && <progress aria-label="Reading" />}
      {!isCompact && (
        <dl class="formats">
          <div>
            <dt>One run, step by step</dt>
            <dd>
              <code>error.state.toString()</code>
            </dd>
          </div>
          <div>
            <dt>Why it stopped and what it did</dt>
            <dd>
              <code>JSON.stringify(error.report)</code>
            </dd>
          </div>
          <div>
            <dt>Which max turns to choose</dt>
            <dd>Many reports: files, a list or JSON Lines</dd>
          </div>
        </dl>
      )}
    </div>
  );
}
