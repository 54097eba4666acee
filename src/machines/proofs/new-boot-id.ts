import { stepOf } from '../../api/nodereload/steps.ts';
import type { TargetFacts } from '../../model/facts.ts';
import { type JobStatus, NOT_RUN, type PodReport } from '../../model/jobs.ts';
import { jobProgress, jobReport, SHUTDOWN_REASONS } from './job-progress.ts';
import { baselineOf } from './job-succeeded.ts';
import type { Proof, Verdict } from './proof.ts';

/** `systemctl reboot` can exit 1 when the shutdown cuts its connection, so an ordinary failure gets a moment. */
export const SUSPICION_MS = 5000;
/** The guard's own refusal, and a program that is not executable or not there. */
const NEVER_RAN_CODES = [NOT_RUN.exitCode, 126, 127];

const STILL_PENDING =
  'The command succeeded, so a reboot may still be pending. Before you uncordon the Node, look on its host with: shutdown --show';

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
  outside = false,
): Pick<Verdict, 'progress' | 'suspicion' | 'advice'> {
  if (bootIDBefore && target?.bootID && target.bootID !== bootIDBefore) return { progress: { state: 'done' } };
  const progress = jobProgress(job);
  const meaning = progress.state === 'failed' && (progress.neverRan ? 'failure' : meaningOf(job?.pod?.report));
  const isUp = target?.ready === true;
  // A kubelet often goes down before it has reported that the pod started.
  if ((progress.state === 'starting' && (isUp || outside)) || meaning === 'failure') return { progress };
  const message = `waiting for a new boot ID; the Node is ${isUp ? 'still Ready with its old one' : 'not Ready'}`;
  // The reboot does not kill a pod on another Node, so that pod's failure is its own.
  const isSuspect = outside
    ? progress.state === 'failed'
    : isUp && meaning === 'suspicion' && progress.state === 'failed';
  return {
    progress: { state: 'running', message },
    suspicion: isSuspect && 'message' in progress ? progress.message : undefined,
    advice: isUp && progress.state === 'done' ? STILL_PENDING : undefined,
  };
}

export const newBootID: Proof = (node, { target, evidence: { job, outside } }) => {
  const verdict = rebootProgress(node.baseline?.bootID, target, job, outside);
  if (verdict.progress.state !== 'done' && !job && stepOf(node).trigger !== 'Accepted')
    verdict.progress = { state: 'absent' };
  const next: Partial<Verdict> = target?.bootID
    ? { baseline: { bootID: target.bootID, ...baselineOf(target) } }
    : { unfit: { reason: 'ReloadFailed', message: 'The Node reports no boot ID, so a reboot could not be proved' } };
  return { ...verdict, ...next, ...jobReport(job, verdict.progress) };
};
