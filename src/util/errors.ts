export function messageOf(error: unknown): string {
  // A failed connection to a host of several addresses has no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  const { message } = Object(error) as { message?: unknown };
  return (typeof message === 'string' && message) || String(error);
}

/** Node's code for an error or its cause, such as `ECONNREFUSED`. Unlike a message, it holds no address or path. */
export function codeOf(error: unknown): string | undefined {
  const { code, cause } = Object(error) as { code?: unknown; cause?: unknown };
  return typeof code === 'string' ? code : cause === undefined ? undefined : codeOf(cause);
}
