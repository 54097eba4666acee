import { metadataOf, RELOAD_ROLES } from '../promises/ledger.ts';
import type { Conduct } from '../schedule.ts';
import type { VirtualClock } from './clock.ts';
import { type Job, type Objects, ownedBy, ownerOf, type Pod, type Stored } from './objects.ts';
import { mergePatch } from './patches.ts';
import type { Webhooks } from './webhooks.ts';

const REACTS_MS = 100;
const FOREGROUND = 'foregroundDeletion';
const RETRIES_MS = 10_000;

/** Kubernetes' Job controller, for Jobs that are never retried, and its garbage collector. */
export class JobController {
  private readonly cancelDeadlines = new Map<string, () => void>();

  constructor(
    private readonly objects: Objects,
    private readonly clock: VirtualClock,
    private readonly webhooks: Webhooks,
    private readonly conducts: Map<string, Conduct>,
  ) {
    objects.onChange('jobs', (before, after) => {
      if (after && !before) this.admit(after);
      if (before && !after) this.collect('pods', before);
    });
    objects.onChange('nodereloads', (before, after) => before && !after && this.collect('jobs', before));
    objects.onChange('pods', (before, after) => {
      const pod = after ?? before;
      const ended = !after || ['Succeeded', 'Failed'].includes(after.status?.phase ?? '');
      if (pod && ended && ownerOf(pod)?.kind === 'Job') clock.after(REACTS_MS, () => this.podEnded(pod));
    });
  }

  /** A queueing controller suspends a Job as it is created. It then has no pod, and its deadline does not run. */
  mutate(draft: Job): Job {
    const { nodeID, role } = metadataOf(draft);
    const suspend = this.conducts.get(nodeID) === 'suspends' && RELOAD_ROLES.includes(role);
    return suspend ? mergePatch(draft, { spec: { suspend } }) : draft;
  }

  /** The collector deletes its pods first, and keeps the Job until they are gone. */
  deleteInForeground(job: Job): void {
    const { deletionTimestamp, finalizers = [] } = job.metadata;
    if (finalizers.includes(FOREGROUND)) return;
    const metadata = {
      deletionTimestamp: deletionTimestamp ?? this.objects.timestamp,
      finalizers: [...finalizers, FOREGROUND],
    };
    this.objects.patch('jobs', job, { metadata });
    this.collect('pods', job);
    this.clock.after(REACTS_MS, () => this.endForeground(job));
  }

  resumeAll(): void {
    for (const job of this.objects.list('jobs').filter(({ spec }) => spec?.suspend)) {
      this.objects.patch('jobs', job, { spec: { suspend: false }, status: null });
      this.admit(this.objects.current('jobs', job) as Job, this.clock.now);
    }
  }

  private admit(job: Job, startedAt = Date.parse(job.metadata.creationTimestamp ?? '')): void {
    if (job.spec?.suspend) {
      const conditions = [{ type: 'Suspended', status: 'True', reason: 'JobSuspended' }];
      return void this.clock.after(REACTS_MS, () => this.objects.patch('jobs', job, { status: { conditions } }));
    }
    this.clock.after(REACTS_MS, () => this.createPod(job));
    if (job.spec?.activeDeadlineSeconds === undefined) return;
    const endsAt = startedAt + job.spec.activeDeadlineSeconds * 1000;
    const cancel = this.clock.after(endsAt - this.clock.now, () => {
      if (this.end(job, 'Failed', 'DeadlineExceeded')) this.collect('pods', job);
    });
    this.cancelDeadlines.set(job.metadata.uid, cancel);
  }

  private createPod(created: Job): void {
    const job = this.objects.current('jobs', created);
    if (!job || job.metadata.deletionTimestamp || job.status) return;
    if (!this.webhooks.admitsPods()) return void this.clock.after(RETRIES_MS, () => this.createPod(job));
    const { name, namespace, uid } = job.metadata;
    const labels = { ...job.spec?.template.metadata?.labels, 'batch.kubernetes.io/controller-uid': uid };
    this.objects.create('pods', {
      metadata: { name: `${name}-${uid}`, namespace, labels, ownerReferences: ownedBy('Job', job) },
      spec: job.spec?.template.spec,
      status: { phase: 'Pending' },
    });
    this.objects.patch('jobs', job, { status: { active: 1 } });
  }

  private podEnded(pod: Pod): void {
    const job = this.objects.list('jobs').find(({ metadata }) => metadata.uid === ownerOf(pod)?.uid);
    if (job && pod.status?.phase === 'Succeeded') this.end(job, 'Complete', 'CompletionsReached');
    else if (job) this.end(job, 'Failed', 'BackoffLimitExceeded');
    if (job) this.endForeground(job);
  }

  private endForeground(job: Job): void {
    const finalizers = this.objects.current('jobs', job)?.metadata.finalizers;
    if (!finalizers?.includes(FOREGROUND)) return;
    if (this.objects.list('pods').some((pod) => ownerOf(pod)?.uid === job.metadata.uid)) return;
    this.objects.patch('jobs', job, { metadata: { finalizers: finalizers.filter((one) => one !== FOREGROUND) } });
  }

  private end(job: Job, type: string, reason: string): boolean {
    const current = this.objects.current('jobs', job);
    if (!current || current.status?.conditions) return false;
    this.cancelDeadlines.get(job.metadata.uid)?.();
    const pods = { active: null, [type === 'Complete' ? 'succeeded' : 'failed']: current.status?.active };
    this.objects.patch('jobs', job, { status: { ...pods, conditions: [{ type, status: 'True', reason }] } });
    return true;
  }

  private collect(kind: 'pods' | 'jobs', owner: Stored): void {
    this.clock.after(REACTS_MS, () => {
      for (const object of this.objects.list(kind))
        if (ownerOf(object)?.uid === owner.metadata.uid) this.objects.delete(kind, object);
    });
  }
}
