import { clipStart } from '../../api/text.ts';
import type { CachedJob } from '../../cluster/caches/jobs.ts';
import { type CachedPod, hasFinished, type PodReport } from '../../cluster/caches/pods.ts';
import { keyOf } from '../../kube/cache/store.ts';
import type { Progress } from '../../model/facts.ts';

/** Leaves room in a message for what is said around it, so that no later cut takes the last lines. */
const OUTPUT_BYTES = 500;

function account({ reason, message, exit }: PodReport = {}): string {
  if (!exit) return [reason, message].filter(Boolean).join(': ') || 'no reason given';
  const tail = clipStart(exit.output ?? '', OUTPUT_BYTES);
  const cause = [reason, exit.reason].find((word) => word && word !== 'Error');
  return `exit code ${exit.code}${cause ? ` (${cause})` : ''}${tail && `: ${tail}`}`;
}

/** The pod is asked first: the Job's status follows it by a second, and says less. */
export function jobProgress(job: CachedJob, pod: CachedPod | undefined, whyNoPod?: string): Progress {
  const name = `Job ${keyOf(job)}`;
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

  const trouble = pod ? pod.report?.reason && account(pod.report) : whyNoPod;
  return {
    state: 'starting',
    message: trouble ? `the pod of ${name} cannot start: ${trouble}` : `${name} is starting`,
  };
}
