import type { JobRole } from '../../api/constants.ts';
import type { ActiveNode, Baseline, Operation } from '../../api/nodereload/status.ts';
import { labelOf } from '../../api/selector.ts';
import type { CachedJob } from '../../cluster/caches/jobs.ts';
import type { Drainer } from '../../cluster/drain/drainer.ts';
import type { Jobs, Task } from '../../cluster/jobs/jobs.ts';
import type { Payload } from '../../cluster/jobs/manifest.ts';
import { findPlanned } from '../../cluster/live.ts';
import { NODES } from '../../kube/client/resources.ts';
import type { Candidate, Observation, Progress, Refusal, Target } from '../../model/facts.ts';
import { ProblemError } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import type { Action, Cluster } from '../action.ts';

const OPERATION_STATUS: Partial<Record<Progress['state'], string>> = {
  starting: 'PENDING',
  done: 'COMPLETED',
  failed: 'FAILED',
};

/** A baseline keeps only the end of its Node's UID: the whole would not fit in status for 5,000 failed nodes. */
const UID_DIGITS = 8;

/** Reloads a Node by running a Job on it. As it stands, this is `HostCommand` and `Job`: done when the Job is. */
export class NodeJobAction implements Action {
  constructor(
    private readonly role: JobRole,
    protected readonly cluster: Cluster,
    protected readonly jobs: Jobs,
    private readonly drainer: Drainer,
  ) {}

  async candidates({ spec }: Run): Promise<Candidate[]> {
    const nodes = await findPlanned(this.cluster.client, NODES, this.cluster.caches.nodes, spec);
    return nodes.map(({ name, labels, controlPlane }) => ({ nodeID: name, labels, controlPlane }));
  }

  preflight(run: Run): Promise<void> {
    const field = run.spec.podTemplate ? 'spec.podTemplate' : 'the host command';
    return this.jobs.preflight(run, this.role, this.payloadOf(run), field);
  }

  /** A baseline says nothing of a new Node with the old one's name: its own Node is gone. */
  target({ spec: { topologyKey } }: Run, nodeID: string, baseline?: Baseline): Target | undefined {
    const node = this.cluster.caches.nodes.get(nodeID);
    if (!node?.uid.endsWith(baseline?.uid ?? '')) return undefined;
    return {
      uid: node.uid,
      unhealthyReason: node.ready ? undefined : 'is not Ready',
      healthMark: node.readyChangedAt,
      group: topologyKey && labelOf(node.labels, topologyKey),
      controlPlane: node.controlPlane,
    };
  }

  observe(run: Run, node: ActiveNode): Observation {
    const job = node.baseline && this.jobs.find(this.taskOf(run, node));
    const judgement = this.judge(node, job);
    const target = this.target(run, node.nodeID, node.baseline);
    return {
      ...judgement,
      target,
      baseline: judgement.baseline && { ...judgement.baseline, uid: target?.uid?.slice(-UID_DIGITS) ?? '' },
      operation: job && operationOf(job, judgement.progress),
      pollAt: this.jobs.pollAt(job),
    };
  }

  poll(run: Run, node: ActiveNode): Promise<void> {
    return this.jobs.poll(this.jobs.find(this.taskOf(run, node)));
  }

  async trigger(run: Run, node: ActiveNode, first: boolean): Promise<Refusal | undefined> {
    // A second reboot Job would be stopped by its boot ID. Nothing but its name stops any other.
    const task = { ...this.taskOf(run, node), repeated: !first && this.role !== 'reboot' };
    if (!run.settings.drain.enabled || (await this.drainer.confirm(run, node))) return this.jobs.start(task);
    if (first) return { kind: 'Deferred' };
    if (await this.jobs.findLive(task)) return undefined;
    // An earlier request for the Job may still land, so the node stays triggered while it is drained again.
    throw new ProblemError({ class: 'API', reason: 'NotDrained', message: 'the Node is no longer cordoned and empty' });
  }

  /** How far the reload has come, by the node's stored baseline and its Job. */
  judge(
    node: Pick<ActiveNode, 'nodeID' | 'step' | 'baseline'>,
    job: CachedJob | undefined,
  ): Omit<Observation, 'target'> {
    // Success goes into the baseline, so that a retry after a failed health check or hook does not repeat the work.
    const progress: Progress = node.baseline?.exit === '0' ? { state: 'done' } : this.jobs.progress(job);
    return { progress, baseline: {}, receipt: progress.state === 'done' ? { exit: '0' } : undefined };
  }

  private payloadOf({ spec, settings }: Run): Payload {
    return { podTemplate: spec.podTemplate, command: settings.command };
  }

  private taskOf(run: Run, node: ActiveNode): Task {
    return { run, node, role: this.role, payload: this.payloadOf(run) };
  }
}

function operationOf(job: CachedJob, progress: Progress): Operation {
  return {
    operationId: job.name,
    status: OPERATION_STATUS[progress.state] ?? 'RUNNING',
    message: 'message' in progress ? progress.message : undefined,
    timeCreated: job.createdAt,
  };
}
