export function messageOf(error: unknown): string {
  // A failed connection to a host of several addresses has no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  const { message } = Object(error) as { message?: unknown };
  return (typeof message === 'string' && message) || String(error);
}
