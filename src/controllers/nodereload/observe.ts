import { nodeFacts } from '../../actions/targets/node.ts';
import { RUN_UID_LABEL } from '../../api/constants.ts';
import type { ActiveNode } from '../../api/nodereload/status.ts';
import { matches } from '../../api/selector.ts';
import { holdFacts } from '../../cluster/holds.ts';
import { hookTask } from '../../cluster/jobs/hooks.ts';
import { keyOf } from '../../kube/cache/store.ts';
import type { Lookup, MarkedNode, NodeFacts, World } from '../../model/facts.ts';
import { hasFinished } from '../../model/pods.ts';
import type { Problem } from '../../model/problem.ts';
import { formatRunRef, type Run, type RunRef } from '../../model/run.ts';
import type { Claims } from './claims.ts';
import type { RunMemory } from './run-memory.ts';
import type { Toolkit } from './toolkit.ts';

function lookup<T>(value: T | undefined, problem: Problem | undefined): Lookup<T> | undefined {
  return problem ? { problem } : value === undefined ? undefined : { value };
}

/** Gathers the facts for the machines from the caches and from memory, with no I/O, and changes nothing. */
export class Observer {
  /** Why the caches cannot be trusted, if so. */
  cachesStale?: Problem;
  watchingSince = 0;

  constructor(
    private readonly toolkit: Toolkit,
    private readonly claims: Claims,
  ) {}

  world(run: Run, memory: RunMemory): World {
    const { cluster, actions, jobs } = this.toolkit;
    const { runner } = memory;
    const { target } = actions[run.spec.action];
    return {
      now: cluster.clock.now(),
      cachesStale: this.cachesStale,
      watchingSince: Math.max(this.watchingSince, memory.writeFailedAt ?? 0),
      changesAt: target.changesAt?.(run),
      busy: runner.busy,
      candidates: lookup(memory.candidates, runner.lookupProblem('FindCandidates')),
      preflight: lookup(memory.preflightAt, runner.lookupProblem('Preflight')),
      gates: memory.gates,
      cleanupProblem: runner.cleanupProblem(),
      target: (nodeID, baseline) => target.facts(run, nodeID, baseline),
      lastSeen: (nodeID) => target.lastSeen?.(nodeID),
      holder: (nodeID) => this.claims.holder(run, nodeID),
      controlPlaneIDs: () =>
        cluster.caches.nodes
          .byIndex('controlPlane', 'true')
          .map(({ name }) => name)
          .sort(),
      overlappingRuns: () => this.claims.overlappingRuns(run),
      otherDrains: () => this.claims.otherDrains(run),
      podRecord: (nodeID) => cluster.caches.nodes.get(nodeID)?.podRecord,
      marked: () => this.marked(run),
      blockingPod: (nodeID) => this.blockingPod(run, nodeID),
      node: (node) => this.node(run, node, memory),
      jobs: () => jobs.facts(run),
    };
  }

  /** The Nodes that carry the run's hold. */
  marked(run: RunRef): MarkedNode[] {
    const nodes = this.toolkit.cluster.caches.nodes.byIndex('heldBy', formatRunRef(run));
    return nodes.map((node) => ({ ...holdFacts(run, node), nodeID: node.name, target: nodeFacts(node) }));
  }

  private node(run: Run, node: ActiveNode, { runner }: RunMemory): NodeFacts {
    const { cluster, actions, nodePods, jobs } = this.toolkit;
    const { target, mechanism, proof } = actions[run.spec.action];
    const isNode = run.settings.traits.target === 'Node';
    const machine = isNode ? cluster.caches.nodes.get(node.nodeID) : undefined;
    const holder = this.claims.holder(run, node.nodeID);
    const hook = hookTask(run, node);
    return {
      ...runner.stateOf(node),
      proof,
      target: target.facts(run, node.nodeID, node.baseline),
      evidence: mechanism.evidence(run, node),
      hookJob: hook && jobs.status(hook),
      holder: holder && !holder.ours ? holder.run : undefined,
      hold: isNode ? holdFacts(run, machine) : undefined,
      pods: machine && nodePods.facts(machine, machine.heldBy === formatRunRef(run)),
    };
  }

  private blockingPod({ spec, uid }: Run, nodeID: string): string | undefined {
    const selector = spec.gates?.blockingPods;
    if (!selector) return undefined;
    const pods = this.toolkit.cluster.caches.pods.byIndex('node', nodeID);
    return pods
      .filter((pod) => !hasFinished(pod) && pod.labels[RUN_UID_LABEL] !== uid && matches(selector, pod.labels))
      .map(keyOf)
      .sort()[0];
  }
}
