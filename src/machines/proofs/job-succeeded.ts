import type { Baseline } from '../../api/nodereload/status.ts';
import type { TargetFacts } from '../../model/facts.ts';
import { shortID } from '../../model/pods.ts';
import { jobProgress, jobReport } from './job-progress.ts';
import type { Progress, Proof } from './proof.ts';

/** The whole UID of its Node would not fit in status for 5,000 failed nodes. */
export function baselineOf(target: TargetFacts | undefined): Baseline {
  return { uid: shortID(target?.uid ?? '') };
}

export const jobSucceeded: Proof = (node, { target, evidence: { job } }) => {
  // Success goes into the baseline, so that a retry after a failed health check or hook does not repeat the work.
  const progress: Progress = node.baseline?.exit === '0' ? { state: 'done' } : jobProgress(job);
  const result = progress.state === 'done' ? { exit: '0' } : undefined;
  return { progress, result, baseline: baselineOf(target), ...jobReport(job, progress) };
};
