// Members that only the driver's own classes have. A user's minifier must leave every property's name alone, so these
// are shortened here. None may be public, cross to Rust as JSON, or be looked up by a string.
const NAMES = `
  abortReason addStart afterCall agentAtExit answerer answerText askArguments askExecute askFetch beforeAnswer
  breakOff bulkyCalls byKey circumstances countStarts cutLength decoder dropStart emitRaw endResponse endWith follow
  formatVersion hearProvider hearText hearUsage isCancelled isFixed isLive isProviders isRunning isUnwatched keyOf
  keyVariables linked lookUp modelStep nestedReplays oldestStart onExit openQuestions outlet ownEngine prepareStart
  providerEvent questions readKept runItems salvage setFor spill startKey takesParts timeoutReason urlVariable users
  views wakeAt wantOnlyText writing __wbg_ptr __destroy_into_raw kept_from format_version journal_records view_saved`;

export const INNER_NAMES = new RegExp(`^(${NAMES.trim().split(/\s+/).join('|')})$`);
