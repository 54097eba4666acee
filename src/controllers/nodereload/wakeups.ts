import { stepOf } from '../../api/nodereload/steps.ts';
import { canonicalID } from '../../api/nodereload/traits.ts';
import { matches } from '../../api/selector.ts';
import type { Caches } from '../../cluster/caches/caches.ts';
import type { CachedNode } from '../../cluster/caches/nodes.ts';
import type { CachedPod } from '../../cluster/caches/pods.ts';
import { planOf, podScope, scopeOf } from '../../cluster/caches/runs.ts';
import type { Cached, Store } from '../../kube/cache/store.ts';
import { formatRunRef, heldIn, type Run, type RunRef, type StoredRun } from '../../model/run.ts';
import { jsonEqual } from '../../util/json.ts';

/** Calls back with each side of a change to a field that is cached. A heartbeat changes only the version. */
function onNews<Raw, T extends Cached>(store: Store<Raw, T>, listener: (item: T) => void): void {
  store.onChange((before, after) => {
    if (before && after && jsonEqual({ ...before, resourceVersion: '' }, { ...after, resourceVersion: '' })) return;
    if (before) listener(before);
    if (after) listener(after);
  });
}

function holdsOf(run: StoredRun | undefined): Set<string> {
  if (!run || run.defect !== undefined) return new Set();
  return new Set(heldIn(run).map(({ nodeID }) => canonicalID(run.spec.action, nodeID)));
}

/** Maps each change in the cluster to the runs that it may move. A key is `namespace/name/uid`. */
export class Wakeups {
  private readonly waitingOnOthers = new Set<string>();

  constructor(
    private readonly caches: Caches,
    private readonly enqueue: (key: string) => void,
  ) {
    const { runs } = caches;
    runs.onChange((before, after) => this.runChanged(before, after));
    onNews(caches.nodes, (node) => this.nodeChanged(node));
    onNews(caches.pods, (pod) => this.podChanged(pod));
    onNews(caches.jobs, (job) => job.metadata && enqueue(job.metadata.run));
    onNews(caches.attachments, ({ nodeName }) => this.wakeHolderOf(nodeName));
    caches.policies.onChange((before, after) => {
      if (before?.uid !== after?.uid || before?.generation !== after?.generation) this.wakeUnfinished();
    });
    // Any new version counts: an eviction can pass once the PDB is processed, with the same numbers.
    caches.pdbs.onChange(() => this.wakeEvicting());
    for (const store of Object.values(caches.workloads)) {
      onNews(store, ({ namespace }) => {
        this.wake(runs.where('unfinished', podScope(namespace)));
        this.wakeActive('Node');
      });
    }
  }

  noteWait(run: RunRef, onOthers = false): void {
    if (onOthers) this.waitingOnOthers.add(formatRunRef(run));
    else this.waitingOnOthers.delete(formatRunRef(run));
  }

  /** A reservation may have held up others, and come to nothing. */
  settled(reservation: { run: Run; nodeIDs: Set<string> } | undefined): void {
    if (reservation) this.availabilityChanged(scopeOf(reservation.run), [...reservation.nodeIDs]);
  }

  /** Every run, and every holder that may no longer be one. */
  wakeAll(): void {
    this.wake([...this.caches.runs.values()]);
    for (const { heldBy } of this.caches.nodes.byIndex('held', 'true')) if (heldBy) this.enqueue(heldBy);
    for (const { metadata } of this.caches.jobs.values()) if (metadata) this.enqueue(metadata.run);
  }

  wakeUnfinished(): void {
    this.wake(this.caches.runs.where('unfinished', 'any'));
  }

  private wake(runs: RunRef[]): void {
    for (const run of runs) this.enqueue(formatRunRef(run));
  }

  private runChanged(before: StoredRun | undefined, after: StoredRun | undefined): void {
    const sides = [before, after].filter((run) => run !== undefined);
    this.wake(sides);
    if (before && before.uid !== after?.uid) this.noteWait(before);

    const [earlier, later] = [holdsOf(before), holdsOf(after)];
    const changed = [...earlier, ...later].filter((id) => earlier.has(id) !== later.has(id));
    // Even with the same holds: others keep this run's maxUnavailable, which its spec, its plan and its active nodes all bear on.
    for (const run of sides) if (run.defect === undefined) this.availabilityChanged(scopeOf(run), changed);
  }

  private availabilityChanged(scope: string, nodeIDs: string[]): void {
    this.wake(this.caches.runs.where('unfinished', scope).filter((run) => nodeIDs.some((id) => planOf(run).has(id))));
    for (const key of this.waitingOnOthers) this.enqueue(key);
    this.wakeActive(scope);
  }

  /** An active node depends on nodes outside its plan: through the rules, and through the room for its pods. */
  private wakeActive(scope: string): void {
    this.wake(this.caches.runs.where('holding', scope).filter(({ status }) => status?.activeNodes.length));
  }

  private nodeChanged({ name, heldBy }: CachedNode): void {
    if (heldBy) this.enqueue(heldBy);
    this.availabilityChanged('Node', [name]);
    // A run that is checking its Nodes has no plan yet.
    this.wake(
      this.caches.runs.where('unfinished', 'Node').filter(({ spec, status }) => spec.onlyIf && !status?.totalNodes),
    );
  }

  private podChanged({ namespace, owner, ownerID, nodeName, labels, report, unschedulable, outside }: CachedPod): void {
    this.wake(this.caches.runs.where('unfinished', podScope(namespace)));
    const job = report && this.caches.jobs.get(`${namespace}/${owner?.replace(/^Job\//, '')}`)?.metadata;
    if (job) this.enqueue(job.run);
    for (const { name } of this.caches.nodes.byIndex('awaits', ownerID ?? '')) this.wakeHolderOf(name);
    if (outside) this.wake(this.caches.runs.where('unfinished', 'Node'));
    if (unschedulable) this.wakeActive('Node');
    if (nodeName === undefined) return;
    this.wakeHolderOf(nodeName);
    const isGatedBy = (run: Run): boolean => {
      const selector = run.spec.gates?.blockingPods;
      return selector !== undefined && matches(selector, labels) && planOf(run).has(nodeName);
    };
    this.wake(this.caches.runs.where('unfinished', 'Node').filter(isGatedBy));
  }

  private wakeHolderOf(nodeName: string): void {
    this.wake(this.caches.runs.where('holds', `Node/${nodeName}`));
  }

  private wakeEvicting(): void {
    const mayEvict = ({ status }: Run): boolean => status?.activeNodes.some((node) => stepOf(node).evicts) === true;
    this.wake(this.caches.runs.where('unfinished', 'any').filter(mayEvict));
  }
}
