/** Doubles from `baseMs` after the first failure up to `capMs`, less up to half, so that retries spread out. */
export function backoffMs(
  failures: number,
  limits: { baseMs: number; capMs: number },
  random: () => number = Math.random,
): number {
  const ceiling = Math.min(limits.capMs, limits.baseMs * 2 ** Math.max(0, failures - 1));
  return Math.ceil((ceiling * (1 + random())) / 2);
}
