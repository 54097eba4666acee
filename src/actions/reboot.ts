import type { ActiveNode } from '../api/nodereload/status.ts';
import type { CachedJob } from '../cluster/caches/jobs.ts';
import type { CachedNode } from '../cluster/caches/nodes.ts';
import type { PodReport } from '../cluster/caches/pods.ts';
import type { Drainer } from '../cluster/drain/drainer.ts';
import type { Jobs } from '../cluster/jobs/jobs.ts';
import type { Observation, Progress } from '../model/facts.ts';
import type { Cluster } from './action.ts';
import { NodeJobAction } from './mechanisms/job-on-node.ts';

type Judgement = Omit<Observation, 'target'>;

/** `systemctl reboot` can exit 1 when the shutdown cuts its connection, so an ordinary failure gets a moment. */
const DOUBT_MS = 5000;
/** The guard's own refusal, and a program that is not executable or not there. */
const NEVER_RAN_CODES = [75, 126, 127];
const NEVER_RAN_REASONS = /^(StartError|ContainerCannotRun|OutOf.*|UnexpectedAdmissionError|NodeAffinity)$/;
const SHUTDOWN_REASONS = /Unknown|Shutdown|Terminated|NodeLost/;

/** A reboot kills the pod that asked for it, so most ways for that pod to fail mean nothing. */
function meaningOf({ reason = '', exit }: PodReport = {}): 'failure' | 'doubt' | 'nothing' {
  const reasons = [reason, exit?.reason ?? ''];
  if (NEVER_RAN_CODES.includes(exit?.code ?? 0) || reasons.some((word) => NEVER_RAN_REASONS.test(word)))
    return 'failure';
  if (reasons.some((word) => SHUTDOWN_REASONS.test(word))) return 'nothing';
  if (exit) return exit.code < 128 ? 'doubt' : 'nothing';
  return reason ? 'doubt' : 'nothing';
}

/** Only a new boot ID proves a reboot. The Job can only explain why there is none. */
export class RebootAction extends NodeJobAction {
  /** By Job UID. */
  private readonly doubtedSince = new Map<string, number>();

  constructor(cluster: Cluster, jobs: Jobs, drainer: Drainer) {
    super('reboot', cluster, jobs, drainer);
    cluster.caches.jobs.onChange((before, after) => before && !after && this.doubtedSince.delete(before.uid));
  }

  override judge(node: Pick<ActiveNode, 'nodeID' | 'step' | 'baseline'>, job: CachedJob | undefined): Judgement {
    const machine = this.cluster.caches.nodes.get(node.nodeID);
    const bootID = machine?.bootID;
    const now: Omit<Judgement, 'progress'> = bootID
      ? { baseline: { bootID } }
      : { unfit: { reason: 'ReloadFailed', message: 'The Node reports no boot ID, so a reboot could not be proved' } };
    const before = node.baseline?.bootID;
    if (before && bootID && bootID !== before) return { ...now, progress: { state: 'done' } };
    if (!job && node.step !== 'Reloading') return { ...now, progress: { state: 'absent' } };
    return { ...now, ...this.untilRebooted(machine, job) };
  }

  private untilRebooted(machine: CachedNode | undefined, job: CachedJob | undefined): Judgement {
    const progress = this.jobs.progress(job);
    if (progress.state === 'starting') return { progress };
    const waiting = machine?.ready ? STILL_UP : DOWN;
    if (!job || progress.state !== 'failed') return { progress: waiting };

    const meaning = meaningOf(this.jobs.podOf(job)?.report);
    if (meaning === 'failure') return { progress };
    if (meaning === 'nothing' || !machine?.ready) return { progress: waiting };
    const since = this.doubtedSince.get(job.uid) ?? this.cluster.clock.now();
    this.doubtedSince.set(job.uid, since);
    const changesAt = since + DOUBT_MS;
    // A Node that is going down can read Ready for most of a minute, so it fails but keeps its slot.
    return this.cluster.clock.now() >= changesAt
      ? { progress: { ...progress, mayBeUnderWay: true } }
      : { progress: waiting, changesAt };
  }
}

const STILL_UP: Progress = {
  state: 'running',
  message: 'waiting for a new boot ID; the Node is still Ready with its old one',
};
const DOWN: Progress = { state: 'running', message: 'waiting for a new boot ID; the Node is not Ready' };
