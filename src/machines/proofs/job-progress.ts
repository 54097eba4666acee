import { clipStart } from '../../api/text.ts';
import type { JobStatus, PodReport } from '../../model/jobs.ts';
import { hasFinished, nameOf } from '../../model/pods.ts';
import type { Progress, Verdict } from './proof.ts';

/** Leaves room in a message for what is said around it, so that no later cut takes the last lines. */
const OUTPUT_BYTES = 500;

function account({ reason, message, exit }: PodReport = {}): string {
  if (!exit) return [reason, message].filter(Boolean).join(': ') || 'no reason given';
  const tail = clipStart(exit.output ?? '', OUTPUT_BYTES);
  const cause = [reason, exit.reason].find((word) => word && word !== 'Error');
  return `exit code ${exit.code}${cause ? ` (${cause})` : ''}${tail && `: ${tail}`}`;
}

/** The pod is asked first: the Job's status follows it by a second, and says less. */
export function jobProgress(job: JobStatus | undefined): Progress {
  if (!job) return { state: 'absent' };
  const { pod } = job;
  const name = `Job ${nameOf(job)}`;
  if (job.complete || pod?.phase === 'Succeeded') return { state: 'done' };
  // Our own deadline has passed before the Job's, and it is the one to report.
  if (job.failure?.reason === 'DeadlineExceeded')
    return { state: 'running', message: `${name} was stopped at its deadline` };
  if (pod?.phase === 'Failed') return { state: 'failed', message: `${name}: ${account(pod.report)}` };
  if (job.deleting) {
    const message = `${name} was deleted before it finished, and is not run again`;
    return { state: 'failed', message, mayBeUnderWay: true };
  }
  if (job.failure && (!pod || (pod.terminating && !hasFinished(pod)))) {
    return { state: 'failed', message: `${name} lost its pod (${account(job.failure)})`, mayBeUnderWay: true };
  }
  if (pod?.phase === 'Running') return { state: 'running', message: `${name} is running` };

  const trouble = pod ? pod.report?.reason && account(pod.report) : job.events?.whyNoPod;
  return {
    state: 'starting',
    message: trouble ? `the pod of ${name} cannot start: ${trouble}` : `${name} is starting`,
  };
}

/** When to read the Events of a Job that has no pod. */
export function jobPollAt(job: JobStatus | undefined): number | undefined {
  return !job?.pod && jobProgress(job).state === 'starting' ? job?.events?.readAt : undefined;
}

const OPERATION_STATUS: Partial<Record<Progress['state'], string>> = {
  starting: 'PENDING',
  done: 'COMPLETED',
  failed: 'FAILED',
};

export function jobReport(job: JobStatus | undefined, progress: Progress): Pick<Verdict, 'operation' | 'pollAt'> {
  const status = OPERATION_STATUS[progress.state] ?? 'RUNNING';
  const message = 'message' in progress ? progress.message : undefined;
  return {
    operation: job && { operationId: job.name, status, message, timeCreated: job.createdAt },
    pollAt: jobPollAt(job),
  };
}
