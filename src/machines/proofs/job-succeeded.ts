import type { Baseline } from '../../api/nodereload/status.ts';
import type { TargetFacts } from '../../model/facts.ts';
import { jobProgress, jobReport } from './job-progress.ts';
import type { Progress, Proof } from './proof.ts';

/** A baseline keeps only the end of its Node's UID: the whole would not fit in status for 5,000 failed nodes. */
const UID_DIGITS = 8;

export function baselineOf(target: TargetFacts | undefined): Baseline {
  return { uid: target?.uid?.slice(-UID_DIGITS) ?? '' };
}

export const jobSucceeded: Proof = (node, { target, evidence: { job } }) => {
  // Success goes into the baseline, so that a retry after a failed health check or hook does not repeat the work.
  const progress: Progress = node.baseline?.exit === '0' ? { state: 'done' } : jobProgress(job);
  const result = progress.state === 'done' ? { exit: '0' } : undefined;
  return { progress, result, baseline: baselineOf(target), ...jobReport(job, progress) };
};
