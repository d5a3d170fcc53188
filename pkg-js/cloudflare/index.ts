export type { Approval, Decision } from './approvals.js';
export { type DurableRun, type DurableRunOptions, type DurableRunStatus, durableRun } from './durable-object.js';
export { d1Store, durableObjectStore } from './stores.js';
export type { FlowStarter } from './subject.js';
export { APPROVAL_EVENT, runWorkflow, type WorkflowRunOptions } from './workflow.js';
