import type { CoreV1Event } from '@kubernetes/client-node';
import { JOB_FINALIZER, type JobRole } from '../../api/constants.ts';
import { timestamp } from '../../api/duration.ts';
import type { ActiveNode } from '../../api/nodereload/status.ts';
import { keyOf } from '../../kube/cache/store.ts';
import { hasCode, isPermissionDenied } from '../../kube/client/errors.ts';
import { EVENTS, JOBS, PODS } from '../../kube/client/resources.ts';
import type { Refusal } from '../../model/facts.ts';
import type { JobFacts, JobMetadata, JobStatus } from '../../model/jobs.ts';
import { shortID } from '../../model/pods.ts';
import { ProblemError } from '../../model/problem.ts';
import { formatRunRef, type Run, type RunRef } from '../../model/run.ts';
import type { CachedJob, RawJob } from '../caches/jobs.ts';
import type { Cluster } from '../cluster.ts';
import { getLive } from '../live.ts';
import { isRejection, isWebhookRefusal, problemOf } from '../problems.ts';
import { jobManifest, jobName, jobNamespace, type Payload } from './manifest.ts';

/** One Job that a node calls for. */
export interface Task {
  run: Run;
  node: Pick<ActiveNode, 'nodeID' | 'attempt' | 'deadline' | 'baseline'>;
  role: JobRole;
  payload: Payload;
  repeated?: boolean;
}

/** Only an Event says why a Job has no pod, and Events are too many to watch. */
const NO_POD = { firstLookMs: 3000, lookEveryMs: 15_000 };

function metadataOf({ run, node: { nodeID, attempt, deadline = '', baseline }, role, repeated }: Task): JobMetadata {
  return {
    run: formatRunRef(run),
    nodeID,
    role,
    attempt,
    deadline,
    repeated: repeated || undefined,
    settleMs: role === 'before' || role === 'after' ? undefined : run.settings.settleMs,
    bootID: role === 'reboot' ? baseline?.bootID : undefined,
  };
}

/** Creates, follows and removes the Jobs of every action and hook. */
export class Jobs {
  private readonly podless = new Map<string, NonNullable<JobStatus['events']>>();

  /** By UID. A kubelet that refuses a pod after its own restart erases the record that the pod ran. */
  private readonly started = new Set<string>();

  constructor(private readonly cluster: Cluster) {
    cluster.caches.pods.onChange((_, pod) => {
      const job =
        pod?.report?.started && cluster.caches.jobs.get(`${pod.namespace}/${pod.owner?.slice('Job/'.length)}`);
      if (job && shortID(job.uid) === pod.ownerID) this.started.add(job.uid);
    });
    cluster.caches.jobs.onChange((before, after) => {
      if (before?.uid === after?.uid) return;
      if (before) for (const notes of [this.podless, this.started]) notes.delete(before.uid);
      if (after) this.podless.set(after.uid, { readAt: cluster.clock.now() + NO_POD.firstLookMs });
    });
  }

  private find(task: Task): CachedJob | undefined {
    return this.cluster.caches.jobs.get(keyOf(this.addressOf(task)));
  }

  findLive(task: Task): Promise<CachedJob | undefined> {
    return getLive(this.cluster.client, JOBS, this.cluster.caches.jobs, this.addressOf(task));
  }

  private statusOf(job: CachedJob): JobStatus {
    const { namespace, name, uid } = job;
    // A hook that runs again has the name of its first Job, whose pod may linger.
    const pod = this.cluster.caches.pods
      .byIndex('owner', `${namespace}/Job/${name}`)
      .find(({ labels }) => (labels['batch.kubernetes.io/controller-uid'] ?? uid) === uid);
    return { ...job, pod, started: this.started.has(uid) || pod?.report?.started, events: this.podless.get(uid) };
  }

  status(task: Task): JobStatus | undefined {
    const job = this.find(task);
    return job && this.statusOf(job);
  }

  async poll(task: Task): Promise<void> {
    const job = this.find(task);
    const note = job && this.podless.get(job.uid);
    if (!note) return;
    const fieldSelector = `involvedObject.uid=${job.uid},reason=FailedCreate`;
    const events = await this.cluster.client.list<CoreV1Event>(EVENTS, { namespace: job.namespace, fieldSelector });
    note.whyNoPod = events.at(-1)?.message;
    note.readAt = this.cluster.clock.now() + (note.whyNoPod ? NO_POD.lookEveryMs : NO_POD.firstLookMs);
  }

  facts(run: RunRef): JobFacts[] {
    const jobs = this.cluster.caches.jobs.byIndex('run', formatRunRef(run));
    return jobs.flatMap((job) => (job.metadata ? { ...this.statusOf(job), ...job.metadata } : []));
  }

  /** The Job's fixed name makes this safe to repeat. */
  async start(task: Task): Promise<Refusal | undefined> {
    const { client, caches } = this.cluster;
    const manifest = jobManifest(task.run, metadataOf(task), task.payload, this.cluster);
    try {
      caches.jobs.writeThrough(await client.create<RawJob>(JOBS, this.addressOf(task), manifest));
      return undefined;
    } catch (error) {
      const mayPass: boolean = hasCode(error, 429) || (isWebhookRefusal(error) && !isRejection(error));
      if (!hasCode(error, 409) && !isRejection(error) && !mayPass) throw error;
      // Admission comes before the check of the name, so a refusal does not show that no earlier try worked.
      if (await this.findLive(task)) return undefined;
      if (mayPass) return { cause: 'Denied', problem: problemOf(error) };
      if (!isRejection(error)) throw error;
      if (isPermissionDenied(error) || error.message.includes('exceeded quota'))
        return { cause: 'Denied', problem: problemOf(error) };
      return { cause: 'Invalid', message: `The API server refused the Job: ${error.message}` };
    }
  }

  /** Tries the Job and its pod as dry runs. Pod Security refuses only the pod, which would be after the drain. */
  async preflight(run: Run, role: JobRole, payload: Payload, field: string): Promise<void> {
    const { client, clock } = this.cluster;
    const task = { run, role, payload, node: { nodeID: 'preflight', attempt: 0, deadline: timestamp(clock.now()) } };
    const address = this.addressOf(task);
    try {
      const manifest = jobManifest(run, metadataOf(task), payload, this.cluster);
      const job = await client.create<RawJob>(JOBS, address, manifest, { dryRun: true, strict: true });
      const owner = {
        apiVersion: 'batch/v1',
        kind: 'Job',
        name: address.name,
        uid: job.metadata?.uid,
        controller: true,
      };
      const { metadata, spec } = job.spec?.template ?? {};
      const pod = {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { ...metadata, ...address, ownerReferences: [owner] },
        spec,
      };
      await client.create(PODS, address, pod, { dryRun: true });
    } catch (error) {
      if (!isRejection(error) || isPermissionDenied(error)) throw error;
      const message = `the pod for ${field} is refused in namespace ${address.namespace}: ${error.message}`;
      throw new ProblemError({ class: 'User', reason: 'PodRefused', message });
    }
  }

  /** Deletes the Job and its pod. Our finalizer keeps the Job until the result is stored. */
  async abort(task: Task): Promise<Refusal | undefined> {
    const job = await this.findLive(task);
    if (!job) return { cause: 'NotFound' };
    // In the background, the pod would be collected only once the Job is gone.
    await this.cluster.client.delete(JOBS, this.addressOf(task), { uid: job.uid, propagationPolicy: 'Foreground' });
    await this.findLive(task);
    return undefined;
  }

  /** Deletes first: a crash in between leaves a Job that is on its way out, not one that looks kept for its logs. */
  async retire(address: { namespace: string; name: string }, discard: boolean): Promise<void> {
    const { client, caches } = this.cluster;
    const job = caches.jobs.get(keyOf(address));
    if (!job) return;
    try {
      if (discard && !job.deleting) await client.delete(JOBS, address, { uid: job.uid });
      const index = job.finalizers.indexOf(JOB_FINALIZER);
      if (index < 0) {
        await getLive(client, JOBS, caches.jobs, address);
        return;
      }
      const path = `/metadata/finalizers/${index}`;
      const retired = await client.jsonPatch<RawJob>(JOBS, address, [
        { op: 'test', path: '/metadata/uid', value: job.uid },
        { op: 'test', path, value: JOB_FINALIZER },
        { op: 'remove', path },
      ]);
      if (retired.metadata?.deletionTimestamp && !retired.metadata.finalizers?.length)
        caches.jobs.forget(keyOf(job), job.uid);
      else caches.jobs.writeThrough(retired);
    } catch (error) {
      if (!hasCode(error, 404, 409, 422)) throw error;
      const live = await getLive(client, JOBS, caches.jobs, address);
      if (live?.resourceVersion === job.resourceVersion) throw error;
    }
  }

  private addressOf(task: Task): { namespace: string; name: string } {
    return { namespace: jobNamespace(task.run, task.payload, this.cluster), name: jobName(metadataOf(task)) };
  }
}
