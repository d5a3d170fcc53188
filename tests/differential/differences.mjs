// Every way in which flyball may differ from @openai/agents in this suite. docs/migration.md explains each by its name.
// A function takes the difference out of the two records. `null` marks one that a program pins with `differs`.
export const differences = {
  'session-keeps-calls': null,
};
