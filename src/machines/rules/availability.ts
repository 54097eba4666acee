import { MAX_ACTIVE_NODES } from '../../api/constants.ts';
import { countedNodes, type PendingNode } from '../../api/nodereload/status.ts';
import { listSome } from '../../api/text.ts';
import type { OverlappingRun, World } from '../../model/facts.ts';
import { heldIn, type Run } from '../../model/run.ts';
import { resolveAmount } from '../../model/settings.ts';
import type { Reconcile } from '../run/reconcile.ts';

/** Unavailable nodes, each with the cause. */
export type Outage = Map<string, string>;

export function countBesides(nodes: Outage | Set<string>, nodeID: string): number {
  return nodes.size - Number(nodes.has(nodeID));
}

export function describeBesides(outage: Outage, nodeID: string): string {
  return listSome([...outage].flatMap(([id, cause]) => (id === nodeID ? [] : `${id} ${cause}`)));
}

export function nodesAtOnce({ run, status }: Reconcile): number {
  return Math.min(resolveAmount(run.spec.maxUnavailable, status.totalNodes, 1), MAX_ACTIVE_NODES);
}

/** Which nodes are unavailable, as the rules see it during one reconcile. */
export class Availability {
  readonly run: Run;
  readonly world: World;
  readonly limit: number;
  /** Oldest first. */
  readonly active: Map<string, PendingNode>;
  /** By this run: its active nodes, and those that failed and stay held. */
  readonly held: Set<string>;
  /** Among the nodes of this run's plan. */
  readonly outage: Outage;
  readonly overlappingRuns: OverlappingRun[];
  private readonly outages = new Map<OverlappingRun, Outage>();

  constructor({ run, status, world }: Reconcile) {
    this.run = run;
    this.world = world;
    this.limit = resolveAmount(run.spec.maxUnavailable, status.totalNodes, 1);
    this.active = new Map(status.activeNodes.map((node) => [node.nodeID, node]));
    // The world knows the stored status. This run's own holds are those of the status being worked on.
    const recorded = heldIn({ status, settings: run.settings }).map(({ nodeID }) => nodeID);
    this.held = new Set(recorded.filter((nodeID) => this.active.has(nodeID) || !world.holder(nodeID)));
    const planned = countedNodes(status).map(({ nodeID }) => nodeID);
    this.outage = this.outageAmong(planned);
    for (const nodeID of this.outage.keys()) if (world.holder(nodeID)?.ours) this.held.add(nodeID);
    this.overlappingRuns = world.overlappingRuns();
  }

  /** Counts a start, so that the next node is judged with it. */
  take(node: PendingNode): void {
    const { nodeID } = node;
    this.active.set(nodeID, node);
    this.held.add(nodeID);
    this.outage.set(nodeID, 'is active');
    for (const [other, outage] of this.outages) if (other.plans(nodeID)) outage.set(nodeID, 'is active');
  }

  isHeld(nodeID: string): boolean {
    return this.held.has(nodeID) || this.world.holder(nodeID) !== undefined;
  }

  /** Why a node is unavailable, to follow its name. */
  causeOf(nodeID: string): string | undefined {
    if (this.active.has(nodeID)) return 'is active';
    const holder = this.world.holder(nodeID);
    if (holder && !holder.ours) return `is held by ${holder.run}`;
    return holder || this.held.has(nodeID) ? 'is held by this run' : this.world.target(nodeID)?.unhealthyReason;
  }

  /** Among the nodes of another run's plan. */
  outageOf(other: OverlappingRun): Outage {
    const outage = this.outages.get(other) ?? this.outageAmong(other.nodeIDs);
    this.outages.set(other, outage);
    return outage;
  }

  private outageAmong(nodeIDs: Iterable<string>): Outage {
    const outage: Outage = new Map();
    for (const nodeID of nodeIDs) {
      const cause = this.causeOf(nodeID);
      if (cause) outage.set(nodeID, cause);
    }
    return outage;
  }
}
