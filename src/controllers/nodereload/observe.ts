import type { ActiveNode } from '../../api/nodereload/status.ts';
import { matches } from '../../api/selector.ts';
import { hasFinished } from '../../cluster/caches/pods.ts';
import { holdFacts } from '../../cluster/holds.ts';
import { hookTask } from '../../cluster/jobs/hooks.ts';
import { keyOf } from '../../kube/cache/store.ts';
import type { OrphanedNode } from '../../machines/run/orphans.ts';
import type { GateReading, Lookup, NodeFacts, World } from '../../model/facts.ts';
import type { Problem } from '../../model/problem.ts';
import { formatRunRef, type Run, type RunRef } from '../../model/run.ts';
import type { Claims } from './claims.ts';
import type { RunMemory } from './run-memory.ts';
import type { Toolkit } from './toolkit.ts';

/** A run may wait for days, and what it was cleared for can change meanwhile. */
const PREFLIGHT_KEEPS_MS = 60_000;
const OPEN_GATES_KEEP_MS = 10_000;

function lookup<T>(value: T | undefined, problem: Problem | undefined): Lookup<T> | undefined {
  return problem ? { problem } : value === undefined ? undefined : { value };
}

/** Gathers the facts for the machines from the caches and from memory, with no I/O. */
export class Observer {
  constructor(
    private readonly toolkit: Toolkit,
    private readonly claims: Claims,
    private readonly cacheProblem: () => Problem | undefined,
  ) {}

  get cachesStale(): boolean {
    return this.cacheProblem() !== undefined;
  }

  world(run: Run, memory: RunMemory): World {
    const { cluster, actions, jobs } = this.toolkit;
    const { runner, preflightAt = -Infinity } = memory;
    const now = cluster.clock.now();
    const action = actions[run.spec.action];
    return {
      now,
      cachesStale: this.cacheProblem(),
      busy: runner.busy,
      candidates: lookup(memory.candidates, runner.lookupProblem('FindCandidates')),
      preflight: lookup(now - preflightAt < PREFLIGHT_KEEPS_MS || undefined, runner.lookupProblem('Preflight')),
      gates: takeGates(run, memory, now),
      cleanupProblem: runner.cleanupProblem(),
      target: (nodeID, baseline) => action.target(run, nodeID, baseline),
      holder: (nodeID) => this.claims.holder(run, nodeID),
      controlPlaneIDs: () =>
        cluster.caches.nodes
          .byIndex('controlPlane', 'true')
          .map(({ name }) => name)
          .sort(),
      peers: () => this.claims.peers(run),
      marked: () =>
        cluster.caches.nodes
          .byIndex('heldBy', formatRunRef(run))
          .map((node) => ({ nodeID: node.name, quarantined: holdFacts(run, node).quarantined })),
      blockingPod: (nodeID) => this.blockingPod(run, nodeID),
      node: (node) => this.node(run, node, memory),
      jobs: () => jobs.facts(run),
    };
  }

  /** The Nodes that a vanished run still holds, each with the reload that its Job shows. */
  orphans(run: RunRef): OrphanedNode[] {
    const { cluster, actions, jobs } = this.toolkit;
    const ref = formatRunRef(run);
    const triggers = new Map(
      jobs
        .facts(run)
        .filter(({ role, unrecorded }) => unrecorded && role !== 'before')
        .sort((a, b) => a.attempt - b.attempt || Number(a.role === 'after') - Number(b.role === 'after'))
        .map((job) => [job.nodeID, cluster.caches.jobs.get(keyOf(job))]),
    );
    return cluster.caches.nodes.byIndex('heldBy', ref).map((node) => {
      const orphan = { nodeID: node.name, healthy: node.ready, quarantined: holdFacts(run, node).quarantined };
      const job = triggers.get(node.name);
      if (!job?.order) return orphan;
      const { bootID, deadline, settleMs = 0 } = job.order;
      const { progress, changesAt } = bootID
        ? actions.Reboot.judge({ nodeID: node.name, step: 'Reloading', baseline: { bootID } }, job)
        : { progress: jobs.progress(job), changesAt: undefined };
      return { ...orphan, reload: { progress, changesAt, settleMs, deadline: Date.parse(deadline) } };
    });
  }

  private node(run: Run, node: ActiveNode, { runner }: RunMemory): NodeFacts {
    const { cluster, actions, drainer, jobs } = this.toolkit;
    const isNode = run.settings.traits.target === 'Node';
    const machine = isNode ? cluster.caches.nodes.get(node.nodeID) : undefined;
    const holder = this.claims.holder(run, node.nodeID);
    const hook = hookTask(run, node);
    const hookJob = hook && jobs.find(hook);
    return {
      ...actions[run.spec.action].observe(run, node),
      ...runner.stateOf(node),
      ...(hook && { pollAt: jobs.pollAt(hookJob) }),
      hook: jobs.progress(hookJob),
      rival: holder && !holder.ours ? holder.run : undefined,
      hold: isNode ? holdFacts(run, machine) : undefined,
      drain: machine && run.settings.drain.enabled ? drainer.facts(run, machine) : undefined,
    };
  }

  private blockingPod({ spec }: Run, nodeID: string): string | undefined {
    const selector = spec.gates?.blockingPods;
    if (!selector) return undefined;
    const pods = this.toolkit.cluster.caches.pods.byIndex('node', nodeID);
    return pods
      .filter((pod) => !hasFinished(pod) && matches(selector, pod.labels))
      .map(keyOf)
      .sort()[0];
  }
}

/** A reading is fresh for one pass only, so that every start follows a query of its own. */
function takeGates(run: Run, memory: RunMemory, now: number): GateReading | undefined {
  const { gates } = memory;
  if (gates?.generation !== run.generation) return undefined;
  memory.gates = { ...gates, fresh: false };
  return { ...gates, fresh: gates.fresh && now - gates.at < OPEN_GATES_KEEP_MS };
}
