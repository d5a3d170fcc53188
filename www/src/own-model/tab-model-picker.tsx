import { useState } from 'preact/hooks';
import { formatCount } from '../format';
import { FileButton, TextField } from '../ui/fields';
import { loadTabModel, tabModel, unloadTabModel } from './tab-model';

const megabytes = (bytes: number): string => `${formatCount(bytes / 1e6)} MB`;

export function TabModelPicker({ onUnload }: { onUnload(): void }) {
  const [url, setUrl] = useState('');
  const model = tabModel.value;
  if (model.phase === 'downloading') {
    const { bytes, total, cancel } = model;
    return (
      <div class="loader">
        <p>
          Downloading: {megabytes(bytes)} {total && `of ${megabytes(total)}`}
        </p>
        <button type="button" class="small" onClick={cancel}>
          Cancel
        </button>
        <progress key="download" aria-label="Download" {...(total && { value: bytes / total })} />
      </div>
    );
  }
  if (model.phase === 'starting') {
    return (
      <div class="loader">
        <p>Starting llama.cpp and reading the weights…</p>
        <progress key="start" aria-label="Start-up" />
      </div>
    );
  }
  if (model.phase === 'ready') {
    const unload = (): void => {
      onUnload();
      void unloadTabModel();
    };
    return (
      <div class="loader">
        <p>
          <b>{model.name}</b> is loaded.
        </p>
        <button type="button" class="small" onClick={unload}>
          Unload
        </button>
      </div>
    );
  }
  return (
    <>
      <TextField
        label="GGUF URL"
        value={url}
        onChange={setUrl}
        placeholder="https://…/model.gguf"
        hint="Up to 2 GB. It runs on llama.cpp in this tab. Small models call tools unreliably."
      />
      <div class="actions">
        <button type="button" onClick={() => loadTabModel(url.trim())}>
          Load the URL
        </button>
        <FileButton label="Choose a file" onFiles={([file]) => loadTabModel(file)} />
      </div>
      {model.fault && (
        <p class="fault" role="alert">
          {model.fault}
        </p>
      )}
    </>
  );
}
