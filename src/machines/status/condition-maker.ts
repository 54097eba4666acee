import type { Condition } from '../../api/conditions.ts';
import { shortTimestamp } from '../../api/duration.ts';

export type ConditionState = Pick<Condition, 'status' | 'reason' | 'message'>;

/** Makes the conditions that replace `stored`. Each keeps its `lastTransitionTime` for as long as its status lasts. */
export function conditionMaker(
  stored: Condition[],
  observedGeneration: number,
  now: number,
): (type: string, state: ConditionState) => Condition {
  return (type, { status, reason, message }) => {
    const before = stored.find((other) => other.type === type && other.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? shortTimestamp(now);
    return { type, status, reason, message, lastTransitionTime, observedGeneration };
  };
}
