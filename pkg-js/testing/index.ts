export * from './errors.js';
export * from './scripted-model.js';
export * from './steps.js';
export { checkStore } from './store-conformance.js';
