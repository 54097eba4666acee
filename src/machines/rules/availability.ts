import { MAX_ACTIVE_NODES } from '../../api/constants.ts';
import { countedNodes } from '../../api/nodereload/status.ts';
import { listSome } from '../../api/text.ts';
import type { Peer, Target, World } from '../../model/facts.ts';
import { heldIn } from '../../model/run.ts';
import { resolveAmount } from '../../model/settings.ts';
import type { Reconcile, Wait } from '../run/reconcile.ts';

/** Unavailable nodes, each with the cause. */
type Outage = Map<string, string>;

function causeOfOutage(world: World, nodeID: string): string | undefined {
  const holder = world.holder(nodeID);
  if (holder) return holder.ours ? 'is held by this run' : `is held by ${holder.run}`;
  return world.target(nodeID)?.unhealthyReason;
}

function outageAmong(world: World, nodeIDs: Iterable<string>): Outage {
  const outage: Outage = new Map();
  for (const nodeID of nodeIDs) {
    const cause = causeOfOutage(world, nodeID);
    if (cause) outage.set(nodeID, cause);
  }
  return outage;
}

function describe(outage: Iterable<[string, string]>): string {
  return listSome([...outage].map(([nodeID, cause]) => `${nodeID} ${cause}`));
}

/** The world knows the holds of others. This run's own are those of the status being worked on, not of the stored one. */
function withOwnHolds({ run, status, world }: Reconcile): World {
  const own = new Set(heldIn({ status, settings: run.settings }).map(({ nodeID }) => nodeID));
  const ours = { run: `${run.namespace}/${run.name}`, ours: true };
  return { ...world, holder: (nodeID) => world.holder(nodeID) ?? (own.has(nodeID) ? ours : undefined) };
}

export function nodesAtOnce({ run, status }: Reconcile): number {
  return Math.min(resolveAmount(run.spec.maxUnavailable, status.totalNodes, 1), MAX_ACTIVE_NODES);
}

/** Judges the starts of one pass, one after another, each counting those before it. */
export class Budget {
  private readonly world: World;
  private readonly limit: number;
  private readonly holdLimit: number;
  private readonly outage: Outage;
  private readonly held: Set<string>;
  private readonly started: string[] = [];
  private readonly peers: Peer[];
  private readonly peerOutages = new Map<Peer, Outage>();

  constructor(reconcile: Reconcile) {
    const { run, status } = reconcile;
    const world = (this.world = withOwnHolds(reconcile));
    this.limit = resolveAmount(run.spec.maxUnavailable, status.totalNodes, 1);
    this.holdLimit = nodesAtOnce(reconcile);
    this.peers = world.peers();
    const inFlight = new Set(status.activeNodes.map(({ nodeID }) => nodeID));
    this.outage = outageAmong(
      world,
      countedNodes(status).map(({ nodeID }) => nodeID),
    );
    for (const nodeID of inFlight) this.outage.set(nodeID, 'is in flight');
    this.held = new Set([...this.outage.keys()].filter((nodeID) => inFlight.has(nodeID) || world.holder(nodeID)?.ours));
  }

  /** Why this node may not start, if it may not. */
  objection(nodeID: string, target: Target | undefined): Wait | undefined {
    const holder = this.world.holder(nodeID);
    if (holder && !holder.ours) {
      const message = `${nodeID} is next, and is held by ${holder.run}. It starts once that run releases it; if it failed there, retry it, skip it or delete that run.`;
      return { reason: 'NodeHeld', message };
    }
    // A retried node has its slot already.
    if (this.held.has(nodeID)) return undefined;
    const healthy = target?.unhealthyReason === undefined;
    if (this.held.size >= this.holdLimit || (healthy && this.outage.size >= this.limit)) {
      const message = `${nodeID} is next, but maxUnavailable is ${this.limit} and ${describe(this.outage)}. Fix what is unavailable, skip it if it is failed or pending, or raise spec.maxUnavailable.`;
      return { reason: 'BudgetExhausted', message };
    }
    if (target?.controlPlane) {
      const objection = this.controlPlaneObjection(nodeID, healthy);
      if (objection) return objection;
    }
    return healthy ? (this.familyObjection(nodeID, target) ?? this.peerObjection(nodeID)) : undefined;
  }

  take(nodeID: string): void {
    this.started.push(nodeID);
    this.held.add(nodeID);
    this.outage.set(nodeID, 'is in flight');
    for (const [peer, outage] of this.peerOutages) {
      if (peer.plans(nodeID) && !this.world.holder(nodeID)) outage.set(nodeID, 'is in flight');
    }
  }

  /** One that is down counts although it is skipped or in no plan: a second could cost etcd its quorum. */
  private controlPlaneObjection(nodeID: string, healthy: boolean): Wait | undefined {
    const { world } = this;
    const counts = (id: string): boolean =>
      this.held.has(id) ||
      world.holder(id) !== undefined ||
      (healthy && world.target(id)?.unhealthyReason !== undefined);
    const other = world.controlPlaneIDs().find((id) => id !== nodeID && counts(id));
    if (other === undefined) return undefined;
    const cause = this.outage.get(other) ?? causeOfOutage(this.world, other);
    const message = `${nodeID} is next, but only one control-plane node may be unavailable, and ${other} ${cause}. It starts once that node is back.`;
    return { reason: 'BudgetExhausted', message, onOthers: true };
  }

  /** A replaced pod has another name than the plan knows, so its owner's count stands in for it. */
  private familyObjection(nodeID: string, target: Target | undefined): Wait | undefined {
    const family = target?.family?.();
    if (!family || family.down === 0 || family.down + this.held.size < this.limit) return undefined;
    const message = `${nodeID} is next, but maxUnavailable is ${this.limit} and ${family.name} is short of ${family.down} Ready. It starts once they are back.`;
    return { reason: 'BudgetExhausted', message };
  }

  /** Runs that are at work together keep each other's budgets too. */
  private peerObjection(nodeID: string): Wait | undefined {
    for (const peer of this.peers) {
      if (!peer.plans(nodeID)) continue;
      const outage = this.outageOf(peer);
      const limit = resolveAmount(peer.maxUnavailable, peer.totalNodes, 1);
      if (outage.size < limit) continue;
      const message = `${nodeID} is next, but ${peer.run} plans it too, with maxUnavailable ${limit}, and ${describe(outage)}. It starts once that run has room.`;
      return { reason: 'BudgetExhausted', message, onOthers: true };
    }
    return undefined;
  }

  private outageOf(peer: Peer): Outage {
    let outage = this.peerOutages.get(peer);
    if (!outage) {
      outage = outageAmong(this.world, peer.nodeIDs);
      for (const nodeID of this.started)
        if (peer.plans(nodeID) && !this.world.holder(nodeID)) outage.set(nodeID, 'is in flight');
      this.peerOutages.set(peer, outage);
    }
    return outage;
  }
}
