import { NODE_RELOADS, PLANNED_ANNOTATION, RUN_FINALIZER } from '../../api/constants.ts';
import { countedNodes, isFinished } from '../../api/nodereload/status.ts';
import { canonicalID } from '../../api/nodereload/traits.ts';
import { getLive } from '../../cluster/live.ts';
import { keyOf, Store } from '../../kube/cache/store.ts';
import type { KubeClient } from '../../kube/client/client.ts';
import { heldIn, type RawRun, readRun, type Run, type RunRef, type StoredRun } from '../../model/run.ts';

/** Runs contend for nodes only within one scope. */
export function scopeOf({ settings: { traits }, namespace }: Run): string {
  return traits.target === 'Pod' ? podScope(namespace) : traits.target;
}

export function podScope(namespace: string): string {
  return `Pod:${namespace}`;
}

/** A node's name across all runs. */
export function nodeKey(run: Run, nodeID: string): string {
  return `${scopeOf(run)}/${canonicalID(run.spec.action, nodeID)}`;
}

const plans = new WeakMap<Run, ReadonlySet<string>>();

/** The canonical IDs of the nodes that count against the run's budget. */
export function planOf(run: Run): ReadonlySet<string> {
  const plan =
    plans.get(run) ??
    new Set(run.status && countedNodes(run.status).map(({ nodeID }) => canonicalID(run.spec.action, nodeID)));
  plans.set(run, plan);
  return plan;
}

const indexes = {
  holds: (run: Run): string[] => heldIn(run).map(({ nodeID }) => nodeKey(run, nodeID)),
  holding: (run: Run): string[] => (heldIn(run).length > 0 ? [scopeOf(run)] : []),
  unfinished: (run: Run): string[] => (isFinished(run.status?.phase) ? [] : [scopeOf(run), 'any']),
};

/** The cache of runs, and every write to one. No write touches spec, and each is conditional on the version read. */
export class Runs {
  readonly store = new Store<RawRun, StoredRun>(
    readRun,
    Object.fromEntries(
      Object.entries(indexes).map(([name, index]) => [
        name,
        (run: StoredRun) => (run.defect === undefined ? index(run) : []),
      ]),
    ),
  );
  /** Runs whose last write failed, and may have been stored all the same. */
  private readonly inDoubt = new Set<string>();

  constructor(private readonly client: KubeClient) {}

  where(index: keyof typeof indexes, value: string): Run[] {
    return this.store.byIndex(index, value).filter((run) => run.defect === undefined);
  }

  cached(ref: RunRef): StoredRun | undefined {
    const run = this.store.get(keyOf(ref));
    return run?.uid === ref.uid ? run : undefined;
  }

  /** Makes sure that the cache holds nothing older than our own last write. */
  async catchUp(ref: RunRef): Promise<void> {
    if (!this.inDoubt.has(ref.uid)) return;
    await this.existsLive(ref);
    this.inDoubt.delete(ref.uid);
  }

  async existsLive(ref: RunRef): Promise<boolean> {
    return (await getLive(this.client, NODE_RELOADS, this.store, ref))?.uid === ref.uid;
  }

  /** Replaces the status whole: a merge patch would keep the keys that it leaves out. */
  writeStatus(run: StoredRun, status: object): Promise<StoredRun> {
    const { namespace, name, resourceVersion } = run;
    return this.write(run, () =>
      this.client.jsonPatch<RawRun>(NODE_RELOADS, { namespace, name, subresource: 'status' }, [
        { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
        { op: 'add', path: '/status', value: status },
      ]),
    );
  }

  writeFinalizer(run: StoredRun, change: 'add' | 'remove'): Promise<StoredRun> {
    const { namespace, name, uid, resourceVersion } = run;
    const others = run.finalizers.filter((finalizer) => finalizer !== RUN_FINALIZER);
    const metadata =
      change === 'add'
        ? { resourceVersion, finalizers: [...others, RUN_FINALIZER], annotations: { [PLANNED_ANNOTATION]: uid } }
        : { resourceVersion, finalizers: others };
    return this.write(run, () => this.client.mergePatch<RawRun>(NODE_RELOADS, { namespace, name }, { metadata }));
  }

  private async write({ uid }: RunRef, send: () => Promise<RawRun>): Promise<StoredRun> {
    this.inDoubt.add(uid);
    const stored = this.store.writeThrough(await send());
    this.inDoubt.delete(uid);
    return stored;
  }
}
