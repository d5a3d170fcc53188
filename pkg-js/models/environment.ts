/** A variable of the process's environment, if there is one and the variable is not blank. */
export function readEnvironment(name: string): string | undefined {
  try {
    return (globalThis as { process?: { env?: Record<string, string> } }).process?.env?.[name]?.trim() || undefined;
  } catch {
    // Deno throws without `--allow-env`.
    return undefined;
  }
}

/** Whether this is a page or one of its workers, where CORS applies and the user can read any key. */
export function isBrowser(): boolean {
  if (globalThis.window?.document) return true;
  // Edge runtimes copy the globals of a worker, but do not claim to be Mozilla.
  return 'WorkerLocation' in globalThis && globalThis.navigator?.userAgent.startsWith('Mozilla/');
}
