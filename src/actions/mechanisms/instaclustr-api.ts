import type { ActiveNode, Baseline, Operation } from '../../api/nodereload/status.ts';
import type { Candidate, Observation, Refusal, Target } from '../../model/facts.ts';
import { baselineOf, identityOf, isOurs, isUnderWay, pollInterval, progressOf } from '../../model/operations.ts';
import { ProblemError } from '../../model/problem.ts';
import type { Run, RunRef } from '../../model/run.ts';
import {
  type InstaclustrApi,
  isAddressable,
  operationIn,
  problemIn,
  type Reply,
  wordsOf,
} from '../../services/instaclustr/api.ts';
import { type Clock, sleep } from '../../util/clock.ts';
import type { Action } from '../action.ts';

/** What this process has learned of one node in flight. */
interface Notes {
  polledAt?: number;
  latest?: Operation;
  /** Set once a POST is accepted. It names the operation, if the reply did. */
  receipt?: Baseline;
  /** Their answer to a POST that came too early, and when to try again. */
  busy?: { message: string; until: number };
}

/** After a POST whose outcome is unknown, how long its operation is looked for before another is sent. */
const ADOPTION = { forMs: 5000, everyMs: 500 };
/** An older baseline could miss an operation that someone else has started since. */
const BASELINE_TTL_MS = 15_000;
const LEAST_BUSY_MS = 1000;

export class InstaclustrAction implements Action {
  private readonly notes = new Map<string, Map<string, Notes>>();

  constructor(
    private readonly api: InstaclustrApi,
    private readonly clock: Clock,
  ) {}

  async candidates(run: Run): Promise<Candidate[]> {
    const { nodes, instaclustr: { clusterID = '' } = {} } = run.spec;
    // Only a POST can tell whether a node exists.
    if (nodes) return nodes.filter(({ nodeID }) => isAddressable(nodeID)).map(({ nodeID }) => ({ nodeID, labels: {} }));
    const members = await this.api.nodesOf(run, clusterID);
    if (members) return members.map(({ id, rack }) => ({ nodeID: id, labels: {}, group: rack }));
    const message = `spec.instaclustr.clusterID: Instaclustr has no PostgreSQL cluster "${clusterID}"; check the ID`;
    throw new ProblemError({ class: 'User', reason: 'ClusterNotFound', message, permanent: true });
  }

  /** An outage is left to the node's own step, which rides it out. */
  async preflight(run: Run): Promise<void> {
    const [next] = run.status?.pendingNodes ?? [];
    if (!next) return;
    await this.api.latestOperation(run, next.nodeID).catch(ignoreOutage);
  }

  target(_run: Run, nodeID: string): Target | undefined {
    return isAddressable(nodeID) ? {} : undefined;
  }

  observe(run: Run, stored: ActiveNode): Observation {
    const notes = this.notesOf(run, stored);
    const { polledAt, latest, receipt } = notes;
    const node = receipt ? { ...stored, baseline: { ...stored.baseline, ...receipt } } : stored;
    if (polledAt === undefined)
      return { target: {}, progress: { state: node.baseline ? 'unknown' : 'absent' }, pollAt: 0 };

    const pollAt = polledAt + pollInterval(polledAt - Date.parse(node.triggeredAt ?? node.startedAt));
    if (isOurs(latest, node) && (node.triggeredAt || latest.status === 'COMPLETED')) {
      const progress = progressOf(latest);
      const known = { target: {}, progress, operation: latest, receipt: { operation: identityOf(latest) } };
      return progress.state === 'running' ? { ...known, pollAt } : known;
    }
    if (receipt || node.step === 'Reloading') {
      const message = 'Instaclustr has accepted the reload, and does not show its operation yet';
      return { target: {}, progress: { state: 'running', message }, receipt, pollAt };
    }
    return { target: {}, progress: { state: 'absent' }, ...this.readiness(notes, polledAt, pollAt) };
  }

  async poll(run: Run, node: ActiveNode): Promise<void> {
    await this.look(run, node);
  }

  async trigger(run: Run, node: ActiveNode, first: boolean): Promise<Refusal | undefined> {
    if (!first && (await this.adopt(run, node))) return undefined;
    const reply = await this.api.startReload(run, node.nodeID).catch((error: unknown) => {
      // Without credentials nothing was sent.
      if (error instanceof ProblemError && error.problem.class === 'User') return error;
      throw error;
    });
    if (reply instanceof ProblemError) return { kind: 'Deferred', problem: reply.problem };
    const notes = this.notesOf(run, node);
    const operation = operationIn(reply);
    if (reply.status === 202 || (reply.status < 300 && (operation ?? reply.empty))) {
      notes.receipt = { operation: identityOf(operation) };
      notes.latest = operation ?? notes.latest;
      notes.polledAt = this.clock.now();
      return undefined;
    }
    return this.refusalIn(run, node, reply, first);
  }

  retain({ uid }: RunRef, nodes: ActiveNode[]): void {
    const notes = this.notes.get(uid);
    const kept = new Set(nodes.map(keyOf));
    for (const key of notes?.keys() ?? []) if (!kept.has(key)) notes?.delete(key);
    if (nodes.length > 0) return;
    this.notes.delete(uid);
    this.api.forget(uid);
  }

  private readiness({ latest, busy }: Notes, polledAt: number, pollAt: number): Partial<Observation> {
    const now = this.clock.now();
    if (busy && now < busy.until) return { obstacle: { message: busy.message }, changesAt: busy.until };
    if (busy && polledAt < busy.until) return { obstacle: { message: busy.message }, pollAt: 0 };
    if (isUnderWay(latest)) {
      return {
        obstacle: { message: `waiting for Instaclustr's earlier operation ${identityOf(latest)} to end` },
        pollAt,
      };
    }
    const expiresAt = polledAt + BASELINE_TTL_MS;
    return { baseline: now < expiresAt ? baselineOf(latest) : undefined, pollAt: expiresAt };
  }

  private async look(run: Run, node: ActiveNode): Promise<Operation | undefined> {
    const notes = this.notesOf(run, node);
    const askedAt = this.clock.now();
    const latest = await this.api.latestOperation(run, node.nodeID);
    // Their servers need not agree with each other, so what is known of our operation is not given up for less.
    if (latest && (isOurs(latest, node) || !isOurs(notes.latest, node))) notes.latest = latest;
    notes.polledAt = node.triggeredAt ? askedAt : this.clock.now();
    return latest;
  }

  /** Whether an earlier POST has started an operation. Only a sound answer at the end of the wait shows that none has. */
  private async adopt(run: Run, node: ActiveNode): Promise<boolean> {
    const until = this.clock.now() + ADOPTION.forMs;
    while (this.clock.now() < until) {
      if (isOurs(await this.look(run, node).catch(ignoreOutage), node)) return true;
      await sleep(this.clock, ADOPTION.everyMs);
    }
    const latest = await this.look(run, node);
    if (latest || !node.baseline?.previous) return isOurs(latest, node);
    const message = 'Instaclustr shows no operation for a node that had one, so the reload may have begun';
    throw new ProblemError({ class: 'API', reason: 'InstaclustrUnavailable', message });
  }

  private refusalIn(run: Run, node: ActiveNode, reply: Reply, first: boolean): Refusal {
    const { status, retryAfterMs = 0 } = reply;
    const problem = problemIn(run, reply);
    if (problem.class === 'User') return { kind: 'Deferred', problem };
    if (status === 404) {
      return { kind: 'Failed', failure: { reason: 'NodeNotFound', message: `${wordsOf(reply)}; check the node's ID` } };
    }
    if (status === 400 || status === 422)
      return { kind: 'Failed', failure: { reason: 'ReloadFailed', message: wordsOf(reply) } };
    // After an earlier try, a 409 may be about our own operation.
    if (status !== 429 && !(status === 409 && first)) throw new ProblemError(problem);
    const now = this.clock.now();
    const waitMs = Math.max(retryAfterMs, LEAST_BUSY_MS, pollInterval(now - Date.parse(node.startedAt)));
    this.notesOf(run, node).busy = { message: wordsOf(reply), until: now + waitMs };
    return { kind: 'Deferred' };
  }

  private notesOf({ uid }: RunRef, node: ActiveNode): Notes {
    const ofRun = this.notes.get(uid) ?? new Map<string, Notes>();
    const notes = ofRun.get(keyOf(node)) ?? {};
    this.notes.set(uid, ofRun.set(keyOf(node), notes));
    return notes;
  }
}

function keyOf({ nodeID, attempt, startedAt }: ActiveNode): string {
  return `${attempt}/${startedAt}/${nodeID}`;
}

function ignoreOutage(error: unknown): undefined {
  if (error instanceof ProblemError && error.problem.class === 'API') return undefined;
  throw error;
}
