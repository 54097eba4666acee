import type { Condition } from '../../api/conditions.ts';
import { conditionMaker } from './condition-maker.ts';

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
  const make = conditionMaker(stored.conditions ?? [], generation, now);
  const condition = (type: string, status: Condition['status']): Condition => make(type, { status, reason, message });
  return ready ? [condition('Ready', 'True')] : [condition('Ready', 'False'), condition('Stalled', 'True')];
}
