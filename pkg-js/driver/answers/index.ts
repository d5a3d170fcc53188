// One function for each `Ask` of `src/machine/port.rs`. Each calls the caller's code and hands back what it gave.
import type { Answerer } from '../question.js';
import { agent, filterInput, hasTool, instructions } from './agent.js';
import { blockedText, handleError, hook, inputGuardrail, outputGuardrail, parseOutput } from './checks.js';
import { handoff, handoffFilter } from './handoffs.js';
import { journalAppend, journalRead, sessionLoad, sessionSave, sessionTail } from './memory.js';
import { customModel, retryPolicy } from './models.js';
import {
  asParsed,
  formatError,
  needsApproval,
  reconcile,
  toolErrorText,
  toolGuardrail,
  toolTimeoutText,
  toolUse,
} from './tools.js';

export const ANSWERERS: ReadonlyMap<string, Answerer> = /* @__PURE__ */ new Map(
  /* @__PURE__ */ Object.entries({
    agent,
    hasTool,
    instructions,
    filterInput,
    customModel,
    retryPolicy,
    needsApproval,
    toolGuardrail,
    asParsed,
    reconcile,
    toolErrorText,
    toolTimeoutText,
    formatError,
    toolUse,
    handoff,
    handoffFilter,
    inputGuardrail,
    outputGuardrail,
    blockedText,
    parseOutput,
    hook,
    handleError,
    sessionLoad,
    sessionTail,
    sessionSave,
    journalRead,
    journalAppend,
  }),
);
