export interface KubeRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Already escaped: build it with `pathOf`. */
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** The reply is text, such as a log, and is not parsed. */
  text?: boolean;
  timeoutMs?: number;
  /** A longer reply is not parsed, and fails with the reason `ReplyTooLong`. */
  longestBytes?: number;
  /** False where a 429 is an answer and not a request to slow down, as it is for an eviction. */
  retryThrottled?: boolean;
  /** Skips the rate limit and the write fence, so that a busy leader can renew its Lease, and a standby can take it. */
  urgent?: boolean;
}

/** The controller's only interface to the API server. Both calls fail with a `KubeError`. */
export interface Transport {
  /** Resolves to the parsed JSON reply. */
  request(request: KubeRequest): Promise<unknown>;
  /** Resolves once the server has accepted the request, then yields one parsed value a line. */
  stream(request: KubeRequest, signal: AbortSignal): Promise<AsyncIterable<unknown>>;
}
