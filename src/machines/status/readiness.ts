import type { Condition } from '../../api/conditions.ts';
import { shortTimestamp } from '../../api/duration.ts';

interface Readiness {
  ready: boolean;
  reason: string;
  message: string;
}

/** The conditions of a schedule or a policy: `Ready`, and `Stalled` while it is not, which is what GitOps tools read. */
export function readinessConditions(
  { generation, status: stored }: { generation: number; status: { conditions?: Condition[] } },
  { ready, reason, message }: Readiness,
  now: number,
): Condition[] {
  const condition = (type: string, status: Condition['status']): Condition => {
    const before = stored.conditions?.find((other) => other.type === type && other.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? shortTimestamp(now);
    return { type, status, reason, message, lastTransitionTime, observedGeneration: generation };
  };
  return ready ? [condition('Ready', 'True')] : [condition('Ready', 'False'), condition('Stalled', 'True')];
}
