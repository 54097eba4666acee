import { problemOf } from '../../cluster/problems.ts';
import type { ControllerContext } from './controller.ts';

/** Counts and logs an error. `subject` names the object, as in `{ policy: 'fleet' }`. */
export function reportError(
  { log, metrics }: ControllerContext,
  what: string,
  subject: Record<string, string>,
  error: unknown,
): void {
  const problem = problemOf(error);
  const isBug = problem.class === 'Unexpected';
  const stack = isBug && error instanceof Error ? error.stack : undefined;
  metrics.errors.inc({ class: problem.class });
  log[isBug ? 'error' : 'warn'](
    { ...subject, class: problem.class, reason: problem.reason, detail: problem.message, stack },
    what,
  );
}
