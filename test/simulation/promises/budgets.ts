// What holds whenever a node starts.
import { TRAITS } from '../../../src/api/nodereload/traits.ts';
import { CONTROL_PLANE_LABEL } from '../world/hosts.ts';
import { type Call, holderOf, type StoredRun } from '../world/objects.ts';
import type { World } from '../world/world.ts';
import { planOf, startedIn } from './runs.ts';

interface Hold {
  /** Of its run. */
  uid: string;
  nodeID: string;
  /** No status accounts for it: it is only a mark on the Node. */
  stray?: boolean;
}

/** How a start breaks a promise, if it does. */
type Objection = ['budget' | 'one run a node', string] | undefined;

const scopeOf = (run: StoredRun): string => TRAITS[run.spec.action].target;

export function watchBudgets(world: World): void {
  world.objects.onChange('nodereloads', (before, run, call) => {
    if (!call || !run?.status) return;
    const started = startedIn(before?.status, run.status);
    for (const [index, { nodeID, held }] of started.entries()) {
      // A retried node that stayed held has its place in the budget already.
      if (held) continue;
      const isLater = (hold: Hold) =>
        hold.uid === run.metadata.uid && started.slice(index + 1).some((node) => node.nodeID === hold.nodeID);
      checkStart(
        world,
        run,
        nodeID,
        call,
        holdsIn(world, scopeOf(run)).filter((hold) => !isLater(hold)),
      );
    }
  });
}

/** Pods and Instaclustr's nodes carry no mark, so their holds are by definition the entries in status. */
export function holdsIn({ objects }: World, scope: string): Hold[] {
  const runs = objects.list('nodereloads').filter((run) => scopeOf(run) === scope);
  const recorded = runs.flatMap(({ metadata: { uid }, status }) => {
    const { activeNodes = [], failedNodes = [], pendingNodes = [] } = status ?? {};
    const kept = [...failedNodes, ...pendingNodes].filter(
      ({ held, nodeID }) => held && (scope !== 'Node' || holderOf(objects.get('nodes', nodeID)) === uid),
    );
    return [...activeNodes, ...kept].map(({ nodeID }) => ({ uid, nodeID }));
  });
  const strays = (scope === 'Node' ? objects.list('nodes').filter(holderOf) : [])
    .map((node) => ({ uid: holderOf(node) ?? '', nodeID: node.metadata.name, stray: true }))
    .filter((mark) => !recorded.some(({ uid, nodeID }) => uid === mark.uid && nodeID === mark.nodeID));
  return [...recorded, ...strays];
}

function limitOf({ spec: { maxUnavailable }, status }: StoredRun): number {
  if (typeof maxUnavailable === 'number') return maxUnavailable;
  return Math.max(1, Math.floor((Number.parseInt(maxUnavailable, 10) * planOf(status).length) / 100));
}

/**
 * A start is judged by the world as it is when the write lands. It is excused only by what the controller could not
 * know when it sent the write: a change of health, or a stray mark, that its watch had not reported yet, or a status
 * write that landed late.
 */
function checkStart(world: World, run: StoredRun, nodeID: string, call: Call, holds: Hold[]): void {
  const { ledger } = world;
  if (!objection(world, run, nodeID, holds, Infinity)) return;
  const { nodes = 0, pods = 0, nodereloads = 0 } = call.watched;
  const reported = holds.filter((hold) => !hold.stray || (ledger.markedAt.get(hold.nodeID) ?? 0) <= nodes);
  const watched = scopeOf(run) === 'Node' ? nodes : pods;
  if (!objection(world, run, nodeID, reported, watched))
    return void ledger.limits.push("changed within the cache's lag");

  const timely = reported.filter(({ uid }) => (ledger.writtenLateAt.get(uid) ?? 0) <= nodereloads);
  const [promise, detail] = (!call.late && objection(world, run, nodeID, timely, watched)) || [];
  if (promise) ledger.breach(promise, `${run.metadata.name} started ${nodeID}, but ${detail}`);
  else ledger.limits.push('a write landed after it was given up');
}

/** Health counts only if it has stood since version `watched`. */
function objection(
  { objects, ledger }: World,
  run: StoredRun,
  nodeID: string,
  holds: Hold[],
  watched: number,
): Objection {
  const { uid } = run.metadata;
  const scope = scopeOf(run);
  const limit = limitOf(run);
  const plan = planOf(run.status).filter((id) => !run.status?.skippedNodes.some((node) => node.nodeID === id));
  const held = new Set(holds.map((hold) => hold.nodeID));
  if (holds.some((hold) => hold.nodeID === nodeID && hold.uid !== uid)) return ['one run a node', 'another holds it'];

  const own = plan.filter((id) => holds.some((hold) => hold.nodeID === id && hold.uid === uid));
  if (own.length > limit) return ['budget', `it then holds ${own.join()}, with maxUnavailable ${limit}`];

  const isHealthy = (id: string) => {
    const health = ledger.health.get(`${scope}/${id}`);
    return scope === 'Instaclustr node' || (health && health.version <= watched ? health.healthy : undefined);
  };
  const isControlPlane = (id: string) =>
    scope === 'Node' && CONTROL_PLANE_LABEL in (objects.get('nodes', id)?.metadata.labels ?? {});
  if (isControlPlane(nodeID) && [...held].filter(isControlPlane).length > 1)
    return ['budget', 'another control-plane node is held'];

  const unavailable = plan.filter((id) => held.has(id) || isHealthy(id) === false);
  if (!isHealthy(nodeID)) return undefined;
  if (isControlPlane(nodeID) && unavailable.filter(isControlPlane).length > 1)
    return ['budget', 'another control-plane node of its plan is down'];
  return unavailable.length > limit
    ? ['budget', `${unavailable.join()} are then unavailable, with maxUnavailable ${limit}`]
    : undefined;
}
