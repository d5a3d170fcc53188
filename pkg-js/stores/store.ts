/**
 * Append-only logs of text, by id. A store knows nothing of what an entry means.
 * `checkStore` in `flyball/testing` tests an implementation against these rules.
 */
export interface Store {
  /** All entries of a log in order, or `[]` if it has none. */
  read(id: string): Promise<string[]>;
  /**
   * An atomic compare-and-swap: adds `entry` and gives `true` only if the log held exactly `index` entries.
   * The entry, which may be of any size, is durable by the time this resolves.
   */
  append(id: string, index: number, entry: string): Promise<boolean>;
  /** The ids of logs that have entries, in ascending order. Pass the last id as `after` for the next page. */
  list(options?: ListOptions): Promise<string[]>;
  /** Removes a whole log at once. Removing one that does not exist is not an error. */
  delete(id: string): Promise<void>;
}

export interface ListOptions {
  prefix?: string;
  after?: string;
  limit?: number;
}
