import { baselineOf } from './job-succeeded.ts';
import type { Proof } from './proof.ts';

/** The work is done once its mechanism says so. */
export const reported: Proof = (_node, { target, evidence }) => ({
  progress: evidence.reported ?? { state: 'absent' },
  baseline: baselineOf(target),
});
