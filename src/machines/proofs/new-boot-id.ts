import { stepOf } from '../../api/nodereload/steps.ts';
import type { TargetFacts } from '../../model/facts.ts';
import type { JobStatus, PodReport } from '../../model/jobs.ts';
import { jobProgress, jobReport, SHUTDOWN_REASONS } from './job-progress.ts';
import { baselineOf } from './job-succeeded.ts';
import type { Proof, Verdict } from './proof.ts';

/** `systemctl reboot` can exit 1 when the shutdown cuts its connection, so an ordinary failure gets a moment. */
export const SUSPICION_MS = 5000;
/** The guard's own refusal, and a program that is not executable or not there. */
const NEVER_RAN_CODES = [75, 126, 127];

/** A reboot kills the pod that asked for it, so most ways for that pod to fail mean nothing. */
function meaningOf({ reason = '', exit }: PodReport = {}): 'failure' | 'suspicion' | 'nothing' {
  const reasons = [reason, exit?.reason ?? ''];
  if (NEVER_RAN_CODES.includes(exit?.code ?? 0)) return 'failure';
  if (reasons.some((word) => SHUTDOWN_REASONS.test(word))) return 'nothing';
  if (exit) return exit.code < 128 ? 'suspicion' : 'nothing';
  return reason ? 'suspicion' : 'nothing';
}

/** Only a new boot ID proves a reboot. The Job can only explain why there is none. */
export function rebootProgress(
  bootIDBefore: string | undefined,
  target: TargetFacts | undefined,
  job: JobStatus | undefined,
): Pick<Verdict, 'progress' | 'suspicion'> {
  if (bootIDBefore && target?.bootID && target.bootID !== bootIDBefore) return { progress: { state: 'done' } };
  const progress = jobProgress(job);
  const meaning = progress.state === 'failed' && (progress.neverRan ? 'failure' : meaningOf(job?.pod?.report));
  if (progress.state === 'starting' || meaning === 'failure') return { progress };
  const isUp = target?.ready === true;
  const message = `waiting for a new boot ID; the Node is ${isUp ? 'still Ready with its old one' : 'not Ready'}`;
  const isSuspect = isUp && meaning === 'suspicion' && progress.state === 'failed';
  return { progress: { state: 'running', message }, suspicion: isSuspect ? progress.message : undefined };
}

export const newBootID: Proof = (node, { target, evidence: { job } }) => {
  const verdict = rebootProgress(node.baseline?.bootID, target, job);
  if (verdict.progress.state !== 'done' && !job && stepOf(node).trigger !== 'Accepted')
    verdict.progress = { state: 'absent' };
  const next: Partial<Verdict> = target?.bootID
    ? { baseline: { bootID: target.bootID, ...baselineOf(target) } }
    : { unfit: { reason: 'ReloadFailed', message: 'The Node reports no boot ID, so a reboot could not be proved' } };
  return { ...verdict, ...next, ...jobReport(job, verdict.progress) };
};
