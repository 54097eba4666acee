import type { Baseline } from '../../api/nodereload/status.ts';
import type { Caches } from '../../cluster/caches/caches.ts';
import { cachedWorkload, statefulSetNamed } from '../../cluster/pod-owners.ts';
import { keyOf } from '../../kube/cache/store.ts';
import type { RunRef } from '../../model/run.ts';

/** A run that has looked at more than this hears of everything in its namespace. */
const MOST_INTERESTS = 200;

/**
 * The pods and workloads, each as `Kind/name`, that the last reconcile of each RestartPod run looked at. A change to
 * any other cannot move the run.
 */
export class PodInterests {
  private readonly byUID = new Map<string, Set<string> | 'all'>();

  constructor(private readonly caches: Caches) {}

  /** Starts the run's record afresh, and returns what to call for each pod that it looks at. */
  record({ uid, namespace }: RunRef): (podName: string, baseline?: Baseline) => void {
    const names = new Set<string>();
    this.byUID.set(uid, names);
    return (name, baseline) => {
      if (names.size > MOST_INTERESTS) return void this.byUID.set(uid, 'all');
      const owners = [this.caches.pods.get(keyOf({ namespace, name }))?.owner, baseline?.owner, statefulSetNamed(name)];
      names.add(`Pod/${name}`);
      for (const owner of owners) for (const one of this.withOwner(namespace, owner)) names.add(one);
    };
  }

  forget({ uid }: RunRef): void {
    this.byUID.delete(uid);
  }

  includeAny({ uid }: RunRef, names: string[]): boolean {
    const interests = this.byUID.get(uid) ?? 'all';
    return interests === 'all' || names.some((name) => interests.has(name));
  }

  /** A workload and its own owner, such as a ReplicaSet and its Deployment. */
  withOwner(namespace: string, workload: string | undefined): string[] {
    if (workload === undefined) return [];
    const owner = cachedWorkload(this.caches, namespace, workload)?.owner;
    return owner ? [workload, owner] : [workload];
  }
}
