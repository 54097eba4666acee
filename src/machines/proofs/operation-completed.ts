import type { Operation } from '../../api/nodereload/status.ts';
import { stepOf } from '../../api/nodereload/steps.ts';
import { ADOPTION, identityOf, isOurs, isUnderWay } from '../../model/operations.ts';
import type { Progress, Proof } from './proof.ts';

const SHORTEST_POLL_MS = 100;
const LONGEST_POLL_MS = 14_000;
/** An older baseline could miss an operation that someone else has started since. */
const BASELINE_TTL_MS = 15_000;
const LEAST_BUSY_MS = 1000;

/** A fifth of the time elapsed, which with the request's own time keeps the lag under a quarter of it, and under 15 s. */
function pollInterval(since: string, now: number): number {
  return Math.min(LONGEST_POLL_MS, Math.max(SHORTEST_POLL_MS, Math.floor((now - Date.parse(since)) / 5)));
}

function progressOf({ operationId = '', status = 'started', message }: Operation): Progress {
  const account = `Instaclustr's operation ${operationId} is ${status}${message ? `: ${message}` : ''}`;
  if (status === 'COMPLETED') return { state: 'done' };
  return { state: status === 'FAILED' || status === 'CANCELLED' ? 'failed' : 'running', message: account };
}

/** A reload is done once the operation that we started has completed. */
export const operationCompleted: Proof = (stored, { evidence }, now) => {
  const { polledAt, postedAt = 0, latest, acceptedID, busy } = evidence.instaclustr ?? {};
  const result = acceptedID === undefined ? undefined : { operation: acceptedID };
  const node = result ? { ...stored, baseline: { ...stored.baseline, ...result } } : stored;
  if (polledAt === undefined) return { progress: { state: node.baseline ? 'unknown' : 'absent' }, pollAt: 0 };

  const pollAt = polledAt + pollInterval(node.triggeredAt ?? node.startedAt, polledAt);
  if (isOurs(latest, node) && (node.triggeredAt || latest.status === 'COMPLETED')) {
    const progress = progressOf(latest);
    const known = { progress, operation: latest, result: { operation: identityOf(latest) } };
    return progress.state === 'running' ? { ...known, pollAt } : known;
  }
  if (result || stepOf(node).trigger === 'Accepted') {
    const message = 'Instaclustr has accepted the reload, and does not show its operation yet';
    return { progress: { state: 'running', message }, result, pollAt };
  }

  // The last POST may have come after the last look. Only a later one shows that the intent came to nothing.
  const deadline = node.triggeredAt ? Date.parse(node.deadline ?? '') : Number.NaN;
  const showsBy = Math.max(deadline, postedAt) + ADOPTION.forMs;
  if (now >= deadline && polledAt < showsBy) return { progress: { state: 'unknown' }, pollAt: showsBy };

  const progress: Progress = { state: 'absent' };
  if (busy) {
    const until = busy.at + Math.max(busy.retryAfterMs, LEAST_BUSY_MS, pollInterval(node.startedAt, busy.at));
    if (now < until) return { progress, obstacle: { message: busy.message }, changesAt: until };
    if (polledAt < until) return { progress, obstacle: { message: busy.message }, pollAt: 0 };
  }
  if (isUnderWay(latest)) {
    const message = `waiting for Instaclustr's earlier operation ${identityOf(latest)} to end`;
    return { progress, obstacle: { message }, pollAt };
  }
  const expiresAt = polledAt + BASELINE_TTL_MS;
  return { progress, baseline: now < expiresAt ? { previous: identityOf(latest) } : undefined, pollAt: expiresAt };
};
