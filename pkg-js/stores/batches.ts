/** Two callers of one durable run may both write a batch. The one that got further has at least as many items. */
export function replaces(batch: unknown[], earlier: unknown[]): boolean {
  return batch.length >= earlier.length && JSON.stringify(batch) !== JSON.stringify(earlier);
}
