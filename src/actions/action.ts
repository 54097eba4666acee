import type { ActiveNode, Baseline } from '../api/nodereload/status.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Evictor } from '../cluster/drain/evictor.ts';
import type { NodePods } from '../cluster/drain/node-pods.ts';
import type { Holds } from '../cluster/holds.ts';
import type { Jobs } from '../cluster/jobs/jobs.ts';
import type { TriggerTerms } from '../model/effects.ts';
import type { Candidate, Evidence, ProofName, Refusal, TargetFacts } from '../model/facts.ts';
import type { Run, RunRef } from '../model/run.ts';
import type { InstaclustrApi } from '../services/instaclustr.ts';

/** Finds the nodes of a run, and says how each is. */
export interface Target {
  /** The nodes of the spec that exist, in any order. */
  candidates(run: Run): Promise<Candidate[]>;
  /** Undefined once the node is gone. */
  facts(run: Run, nodeID: string, baseline?: Baseline): TargetFacts | undefined;
  /** How a node that is gone was last seen. */
  lastSeen?(nodeID: string): TargetFacts | undefined;
  /** When some node turns healthy by time alone. */
  changesAt?(run: Run): number | undefined;
}

/** Starts a reload, and reports what it can see of it. */
export interface Mechanism {
  /** Throws if its credentials will not do. */
  preflight?(run: Run): Promise<void>;
  /**
   * Starts the reload, at most once however often it is called for one stored intent.
   * It returns a refusal only if this call has had no effect, and throws if it cannot tell.
   */
  trigger(run: Run, node: ActiveNode, terms: TriggerTerms): Promise<Refusal | undefined>;
  /** Reads memory only. It shows what `trigger` and `poll` have done as soon as they return. */
  evidence(run: Run, node: ActiveNode): Evidence;
  /** Makes sure that a reload which has not begun never does. */
  abort?(run: Run, node: ActiveNode): Promise<Refusal | undefined>;
  /** Looks up what cannot be watched. */
  poll?(run: Run, node: ActiveNode): Promise<void>;
  /** Drops what it remembers of the run's nodes, but for these. */
  retain?(run: RunRef, nodes: ActiveNode[]): void;
}

/** One way to reload a node. None of its parts decides what comes next. */
export interface Action {
  target: Target;
  mechanism: Mechanism;
  proof: ProofName;
}

/** What actions are built from. One of each is shared by all runs. */
export interface Parts {
  cluster: Cluster;
  holds: Holds;
  jobs: Jobs;
  evictor: Evictor;
  nodePods: NodePods;
  instaclustr: InstaclustrApi;
}
