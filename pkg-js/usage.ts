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

function countsOf(input: UsageInput): Pick<UsageData, 'inputTokens' | 'outputTokens' | 'totalTokens'> {
  const inputTokens = input.inputTokens ?? input.input_tokens ?? 0;
  const outputTokens = input.outputTokens ?? input.output_tokens ?? 0;
  return {
    inputTokens,
    outputTokens,
    totalTokens: input.totalTokens ?? input.total_tokens ?? inputTokens + outputTokens,
  };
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
    Object.assign(this, countsOf(input));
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
    Object.assign(this, countsOf(input));
    this.inputTokensDetails = [input.inputTokensDetails ?? input.input_tokens_details ?? []].flat() as Details[];
    this.outputTokensDetails = [input.outputTokensDetails ?? input.output_tokens_details ?? []].flat() as Details[];
    const entries = input.requestUsageEntries;
    this.requestUsageEntries = entries?.length ? entries.map(RequestUsage.fromJSON) : undefined;
    if (input.estimated) this.estimated = true;
  }

  static fromJSON(input?: UsageInput): Usage {
    return new Usage(input);
  }

  add(other: Usage): void {
    const more = new Usage(other);
    this.requests += more.requests;
    this.inputTokens += more.inputTokens;
    this.outputTokens += more.outputTokens;
    this.totalTokens += more.totalTokens;
    for (const details of more.inputTokensDetails) this.inputTokensDetails.push({ ...details });
    for (const details of more.outputTokensDetails) this.outputTokensDetails.push({ ...details });
    if (more.estimated) this.estimated = true;

    if (more.requests === 1 && more.totalTokens > 0) {
      const [inputTokensDetails] = more.inputTokensDetails;
      const [outputTokensDetails] = more.outputTokensDetails;
      more.requestUsageEntries ??= [new RequestUsage({ ...more, inputTokensDetails, outputTokensDetails })];
    }
    for (const entry of more.requestUsageEntries ?? []) {
      this.requestUsageEntries ??= [];
      this.requestUsageEntries.push(entry);
    }
  }
}
