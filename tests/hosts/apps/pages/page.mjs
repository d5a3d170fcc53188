import { conform } from '../conformance.mjs';

globalThis.outcome = conform(new URLSearchParams(location.search).get('model'));
