type Details = Record<string, number>;

export type RequestUsageData = {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  inputTokensDetails?: Details;
  outputTokensDetails?: Details;
  endpoint?: string;
};

export type UsageData = {
  requests?: number;
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  inputTokensDetails?: Details | Details[];
  outputTokensDetails?: Details | Details[];
  requestUsageEntries?: RequestUsageData[];
  estimated?: boolean;
};

/** OpenAI's spelling, so that a reply's `usage` can be passed as it is. */
type WireCounts = {
  input_tokens: number;
  output_tokens: number;
  total_tokens: number;
  input_tokens_details: object;
  output_tokens_details: object;
};

export type RequestUsageInput = Partial<RequestUsageData & WireCounts>;
export type UsageInput = Partial<
  Omit<UsageData, 'requestUsageEntries'> & WireCounts & { requestUsageEntries: RequestUsageInput[] }
>;

function setCounts(target: Usage | RequestUsage, input: UsageInput): void {
  target.inputTokens = input.inputTokens ?? input.input_tokens ?? 0;
  target.outputTokens = input.outputTokens ?? input.output_tokens ?? 0;
  target.totalTokens = input.totalTokens ?? input.total_tokens ?? target.inputTokens + target.outputTokens;
}

function detailsList(details: object | undefined): Details[] {
  return Array.isArray(details) ? [...details] : details ? [details as Details] : [];
}

/** The tokens of one model call. */
export class RequestUsage {
  declare inputTokens: number;
  declare outputTokens: number;
  declare totalTokens: number;
  declare inputTokensDetails: Details;
  declare outputTokensDetails: Details;
  declare endpoint?: string;

  constructor(input: RequestUsageInput = {}) {
    setCounts(this, input);
    this.inputTokensDetails = { ...(input.inputTokensDetails ?? input.input_tokens_details) };
    this.outputTokensDetails = { ...(input.outputTokensDetails ?? input.output_tokens_details) };
    if (input.endpoint) this.endpoint = input.endpoint;
  }

  static fromJSON(input?: RequestUsageInput): RequestUsage {
    return new RequestUsage(input);
  }
}

/** The tokens of any number of model calls. Each list has one entry per call. */
export class Usage {
  declare requests: number;
  declare inputTokens: number;
  declare outputTokens: number;
  declare totalTokens: number;
  declare inputTokensDetails: Details[];
  declare outputTokensDetails: Details[];
  declare requestUsageEntries: RequestUsage[] | undefined;
  /** Set when a provider gave no count for some call, so that part of these figures is an estimate. */
  declare estimated?: boolean;

  constructor(input: UsageInput = { requests: 0 }) {
    this.requests = input.requests ?? 1;
    setCounts(this, input);
    this.inputTokensDetails = detailsList(input.inputTokensDetails ?? input.input_tokens_details);
    this.outputTokensDetails = detailsList(input.outputTokensDetails ?? input.output_tokens_details);
    const entries = input.requestUsageEntries;
    this.requestUsageEntries = entries?.length ? entries.map(RequestUsage.fromJSON) : undefined;
    if (input.estimated) this.estimated = true;
  }

  static fromJSON(input?: UsageInput): Usage {
    return new Usage(input);
  }

  add(other: Usage): void {
    const more = other instanceof Usage && other !== this && !other.requestUsageEntries ? other : new Usage(other);
    this.requests += more.requests;
    this.inputTokens += more.inputTokens;
    this.outputTokens += more.outputTokens;
    this.totalTokens += more.totalTokens;
    for (const details of more.inputTokensDetails) this.inputTokensDetails.push({ ...details });
    for (const details of more.outputTokensDetails) this.outputTokensDetails.push({ ...details });
    if (more.estimated) this.estimated = true;

    let entries = more.requestUsageEntries;
    if (!entries && more.requests === 1 && more.totalTokens > 0) {
      const { inputTokens, outputTokens, totalTokens } = more;
      const inputTokensDetails = more.inputTokensDetails[0];
      const outputTokensDetails = more.outputTokensDetails[0];
      entries = [new RequestUsage({ inputTokens, outputTokens, totalTokens, inputTokensDetails, outputTokensDetails })];
    }
    for (const entry of entries ?? []) {
      this.requestUsageEntries ??= [];
      this.requestUsageEntries.push(entry);
    }
  }
}
