import type { ActiveNode, Baseline } from '../api/nodereload/status.ts';
import type { Caches } from '../cluster/caches/caches.ts';
import type { KubeClient } from '../kube/client/client.ts';
import type { Candidate, Observation, Refusal, Target } from '../model/facts.ts';
import type { Run, RunRef } from '../model/run.ts';
import type { Clock } from '../util/clock.ts';

/**
 * One way to reload a node. An action reports and obeys; it never decides what comes next.
 * Its synchronous methods read memory only. What its asynchronous ones do, they must leave visible to those.
 */
export interface Action {
  /** The nodes of the spec that exist, in any order. */
  candidates(run: Run): Promise<Candidate[]>;
  /** Throws if credentials, permissions or pod templates will not do. */
  preflight?(run: Run): Promise<void>;
  target(run: Run, nodeID: string, baseline?: Baseline): Target | undefined;
  observe(run: Run, node: ActiveNode): Observation;
  /** Looks up what cannot be watched, at the time that `observe` asked for. */
  poll?(run: Run, node: ActiveNode): Promise<void>;
  /**
   * Starts the reload, at most once however often it is called for one stored intent. Unless `first`, an earlier
   * call may have taken effect. It returns a refusal only if none has, and throws if it cannot tell.
   */
  trigger(run: Run, node: ActiveNode, first: boolean): Promise<Refusal | undefined>;
  /** Drops what it remembers of the run's nodes, but for these. */
  retain?(run: RunRef, nodes: ActiveNode[]): void;
}

export interface HostPodOptions {
  image: string;
  pullPolicy?: string;
  pullSecrets?: string[];
}

export interface Cluster {
  client: KubeClient;
  caches: Caches;
  clock: Clock;
  /** The controller's own, where its host Jobs run. */
  namespace: string;
  hostPod: HostPodOptions;
}
