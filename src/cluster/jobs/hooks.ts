import type { ActiveNode } from '../../api/nodereload/status.ts';
import { stepOf, STEPS } from '../../api/nodereload/steps.ts';
import type { Run } from '../../model/run.ts';
import type { Jobs, Task } from './jobs.ts';

/** The Job of the hook that this node is at, if it is at one. */
export function hookTask(run: Run, node: ActiveNode): Task | undefined {
  const role = stepOf(node).hook;
  const payload = role && run.spec.hooks?.[role];
  return payload && { run, node, role, payload };
}

export async function preflightHooks(jobs: Jobs, run: Run): Promise<void> {
  for (const role of STEPS.flatMap((step) => stepOf({ step }).hook ?? [])) {
    const payload = run.spec.hooks?.[role];
    if (payload) await jobs.preflight(run, role, payload, `spec.hooks.${role}`);
  }
}
