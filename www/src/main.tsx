import { setWasmModule } from 'flyball/slim';
import { render } from 'preact';
import { App } from './app';
import { resumeAfterReload } from './scenarios/page';
import { followAddressBar } from './settings/address-bar';
import { fetchWasm } from './wasm';

setWasmModule(fetchWasm);
followAddressBar();

const root = document.getElementById('app') as HTMLElement;
root.replaceChildren();
render(<App />, root);
resumeAfterReload();
