import { matches } from '../../api/selector.ts';
import { keyOf } from '../../kube/cache/store.ts';
import type { Placement } from '../../model/placement.ts';
import type { Pod } from '../../model/pods.ts';
import { jsonEqual } from '../../util/json.ts';
import type { Caches } from '../caches/caches.ts';
import type { CachedPDB } from '../caches/workloads.ts';

/** Knows which PDBs select a pod. Matching every pod against every PDB in each reconcile would block the process. */
export class PDBs {
  private selecting = new WeakMap<Pod['labels'], string[]>();

  constructor(private readonly caches: Caches) {
    caches.pdbs.onChange((before, after) => {
      if (!before || !after || !jsonEqual(before.selector, after.selector)) this.selecting = new WeakMap();
    });
  }

  of({ namespace, labels }: Pod): CachedPDB[] {
    const { pdbs } = this.caches;
    const keys = this.selecting.get(labels) ?? this.find(namespace, labels);
    this.selecting.set(labels, keys);
    return keys.flatMap((key) => pdbs.get(key) ?? []);
  }

  private find(namespace: string, labels: Pod['labels']): string[] {
    return [namespace, ...Object.entries(labels).map((label) => `${namespace}/${label.join('=')}`)]
      .flatMap((value) => this.caches.pdbs.byIndex('label', value))
      .flatMap((pdb) => (pdb.selector && matches(pdb.selector, labels) ? keyOf(pdb) : []))
      .sort();
  }

  /** The pods of these PDBs for which the scheduler has found no Node. */
  unschedulable(pdbs: CachedPDB[]): Placement[] {
    const pending = pdbs[0] ? this.caches.pods.byIndex('unschedulable', pdbs[0].namespace) : [];
    return pending.flatMap((pod) => (this.of(pod).some((pdb) => pdbs.includes(pdb)) && pod.unschedulable) || []);
  }
}
