import type { Notification, Rate } from '../../model/notifications.ts';

/** Nodes that fail together do so over a few status writes, which are up to two seconds apart. */
const QUIET_MS = 3000;
const LONGEST_GATHER_MS = 20_000;

/** A token bucket as one number: the time at which it is full again. */
export function afterMessage(fullAt: number, { intervalMs }: Rate, now: number): number {
  return Math.max(fullAt, now) + intervalMs;
}

/** When the next message may go. News of a node waits a little for more of its kind. */
export function nextMessageAt(pending: Notification[], fullAt: number, { intervalMs, burst, batches }: Rate): number {
  const allowedAt = fullAt - (burst - 1) * intervalMs;
  const [oldest, newest] = [pending[0], pending.at(-1)];
  if (!batches || !oldest || newest?.nodeID === undefined) return allowedAt;
  return Math.max(allowedAt, Math.min(newest.time + QUIET_MS, oldest.time + LONGEST_GATHER_MS));
}
