// Every failure has a cause in the world, and an event.
import type { Failure, Status } from '../../../src/api/nodereload/status.ts';
import { TRAITS } from '../../../src/api/nodereload/traits.ts';
import { appOf, habitsOf } from '../world/apps.ts';
import { type Call, hasEnded, isDaemon, isReady, type Node, ownerOf, type StoredRun } from '../world/objects.ts';
import type { World } from '../world/world.ts';
import type { Debts } from './health.ts';

/** A cause that ended this recently still explains a timeout: the controller may have been backing off. */
const RECENT_MS = 35_000;
/** A reply can be this slow, with the backoff after it. */
const LONGEST_REPLY_MS = 30_000;

type Failed = Failure & { nodeID: string };

function failuresIn(status: Status | undefined): Failed[] {
  const releasing = status?.activeNodes.flatMap(({ nodeID, failure }) => (failure ? { nodeID, ...failure } : []));
  return [...(releasing ?? []), ...(status?.failedNodes ?? [])];
}

export function watchFailures(world: World, debts: Debts): void {
  const { objects, ledger, clock } = world;
  objects.onChange('nodereloads', (before, run, call) => {
    if (!call || !run?.status || !before) return;
    const isNewTo = (earlier: { nodeID: string }[] = []) => {
      return ({ nodeID }: Failed) => !earlier.some((node) => node.nodeID === nodeID);
    };
    for (const failed of failuresIn(run.status).filter(isNewTo(failuresIn(before.status))))
      checkCause(world, debts, before, failed, call);
    for (const { nodeID, reason } of run.status.failedNodes.filter(isNewTo(before.status?.failedNodes)))
      ledger.failures.push({ run, nodeID, reason, call, at: clock.now });
  });
}

/** Neither an outage of the controller, nor what befalls other nodes, fails a node. */
function checkCause(world: World, debts: Debts, run: StoredRun, failed: Failed, call: Call): void {
  const { ledger } = world;
  const { nodeID, reason, message } = failed;
  if (hasCause(world, debts, run, failed)) return;
  // Before the plan, the run asks `onlyIf` of nodes that have not started.
  const planningSince = run.status?.totalNodes === 0 ? run.metadata.creationTimestamp : undefined;
  const startedAt = Date.parse(
    run.status?.activeNodes.find((node) => node.nodeID === nodeID)?.startedAt ?? planningSince ?? '',
  );
  if (wasSilent(world, startedAt, call.sentAt))
    ledger.excuse(run, nodeID, 'a sound node failed', 'the watch had not reported it');
  else if ((ledger.goneAt.get(nodeID) ?? 0) > (call.watched.nodes ?? 0))
    ledger.excuse(run, nodeID, 'a sound node failed', 'the watch had not reported it');
  else if (reason === 'WorkloadsNotRecovered' && awaitsPodLostEarlier(world, nodeID))
    ledger.excuse(run, nodeID, 'a sound node failed', 'the watch had not reported it');
  else if (ledger.lateWriteOf(run, nodeID))
    ledger.excuse(run, nodeID, 'a sound node failed', 'a status write landed after it was given up');
  else if (run.spec.action === 'Instaclustr' && wasReloadedTwice(world, run, nodeID))
    ledger.excuse(run, nodeID, 'a sound node failed', 'a request landed after it was given up');
  else ledger.breach('no needless failure', `${run.metadata.name} failed ${nodeID} (${reason}): ${message}`);
}

/** A watch that is silent, with no sign of it, looks like a node that does nothing. */
export function wasSilent({ ledger }: World, since: number, till: number): boolean {
  return ledger.silences.some(({ from, until }) => until - from > RECENT_MS && from < till && until > since);
}

/** A person, or an earlier run, removed a pod just before the hold, which took it for one that the drain displaces. */
function awaitsPodLostEarlier({ objects, ledger }: World, nodeID: string): boolean {
  const seen = ledger.holdSaw.get(nodeID) ?? Infinity;
  return objects
    .list('pods')
    .some((pod) => !isReady(pod) && (ledger.deletedAt.get(`${nodeID}/${appOf(pod)}`) ?? 0) > seen);
}

/** The second operation hides the end of the first. */
function wasReloadedTwice({ ledger }: World, run: StoredRun, nodeID: string): boolean {
  const { attempt } = run.status?.activeNodes.find((node) => node.nodeID === nodeID) ?? run.status ?? {};
  return ledger.reloadsOf(run, nodeID).filter((reload) => reload.attempt === attempt).length > 1;
}

/** A person has cordoned it, or an autoscaler has tainted it. */
function isClosed({ ledger }: World, { metadata, spec }: Node): boolean {
  return Boolean(spec?.taints?.length) || (spec?.unschedulable === true && !ledger.cordons.get(metadata.name)?.by);
}

function hasCause(world: World, debts: Debts, run: StoredRun, { nodeID, reason }: Failed): boolean {
  const { objects, ledger, clock, workloads, webhooks } = world;
  const isRecent = (at = -Infinity) => clock.now - at < RECENT_MS;
  const onPods = TRAITS[run.spec.action].target === 'Pod';
  const pods = objects.list('pods').filter((pod) => (onPods ? pod.metadata.name : pod.spec?.nodeName) === nodeID);
  const troubled = ledger.troubled.has(nodeID) || ledger.troubled.has(nodeID.replace('db-', 'node-'));
  const wasDown = (app: string) => !workloads.podsOf(app).every(isReady) || isRecent(ledger.recoveredAt.get(app));
  const lostDuringHold = (app: string) =>
    (ledger.deletedAt.get(`${nodeID}/${app}`) ?? 0) > (ledger.markedAt.get(nodeID) ?? Infinity);

  switch (reason) {
    case 'NodeNotFound':
      return nodeID === 'typo' || onPods || ledger.goneAt.has(nodeID);
    case 'NodeLost':
      return ledger.goneAt.has(nodeID) && run.spec.health?.countLostNodes !== false && !ledger.wasScaledIn(nodeID);
    case 'CheckFailed':
      return (
        troubled ||
        isRecent(webhooks.refusedAt.jobs) ||
        webhooks.refusedAt.pods > 0 ||
        ledger.goneAt.has(nodeID) ||
        metOrphanedReboot(world, run, nodeID)
      );
    case 'DrainRefused':
      return ledger.troubled.has(nodeID) || (onPods && workloads.objectsOf(nodeID.split('-')[0] ?? '').length === 0);
    case 'DrainTimeout':
      return (
        pods.some((pod) => !workloads.budgets.mayEvict(pod) || (appOf(pod) === 'batch' && !hasEnded(pod))) ||
        isRecent(ledger.blockedAt.get(nodeID)) ||
        isRecent(webhooks.refusedAt.evictions) ||
        // A pod does not leave a Node whose kubelet is silent.
        (onPods ? ledger.troubled.size > 0 : ledger.troubled.has(nodeID))
      );
    case 'WorkloadsNotRecovered':
      // A Node is uncordoned before its daemons are back, if some displaced pod has no other.
      if (
        run.spec.health?.daemonSets !== false &&
        pods.some((pod) => isDaemon(pod) && !isReady(pod) && (troubled || (habitsOf(pod).needs && hasNoWeb(world))))
      )
        return true;
      return (
        run.spec.health?.workloads !== false &&
        (debts.shortApps(run, nodeID).length > 0 ||
          objects.list('pods').some((pod) => !isReady(pod) && lostDuringHold(appOf(pod))) ||
          ledger.evictions.some((one) => one.nodeID === nodeID && isRecent(ledger.recoveredAt.get(one.app))))
      );
    default:
      return (
        troubled ||
        // A pod that acts from outside depends on the other Nodes.
        (run.spec.action === 'Reboot' &&
          run.spec.podTemplate !== undefined &&
          (ledger.troubled.size + ledger.goneAt.size > 0 ||
            objects.list('nodes').every((node) => node.metadata.name === nodeID || isClosed(world, node)))) ||
        (run.metadata.deletionTimestamp !== undefined && lacksAccess(world, run)) ||
        Object.values(webhooks.refusedAt).some((at) => clock.now - at < 4 * RECENT_MS) ||
        // A pod's replacement may land on any Node, or find none.
        (onPods && (ledger.troubled.size > 0 || wasDown(nodeID.split('-')[0] ?? ''))) ||
        (pods.some((pod) => isDaemon(pod) && habitsOf(pod).needs) &&
          ((ledger.troubled.size > 0 && wasDown('web')) || hasNoWeb(world))) ||
        (onPods && pods.some((pod) => !ownerOf(pod)))
      );
  }
}

/** A deleted run does not wait for a permission or for its Secret. It judges a refusal once it can watch again. */
function lacksAccess({ objects, ledger, clock }: World, { spec, metadata }: StoredRun): boolean {
  const judgedBy = ledger.watchBreaks.reduce(
    (time, { from, until }) => (from < time && until > ledger.forbiddenAt ? Math.max(time, until + RECENT_MS) : time),
    ledger.forbiddenAt + RECENT_MS,
  );
  if (clock.now < judgedBy) return true;
  return (
    spec.instaclustr !== undefined &&
    !objects.get('secrets', `${metadata.namespace}/${spec.instaclustr.credentialsSecret}`)
  );
}

/** People have removed the app that the agent needs, or have cordoned every Node that it could run on, now or so far. */
function hasNoWeb(world: World): boolean {
  const { objects, ledger, workloads } = world;
  const pods = workloads.podsOf('web');
  const neverRan =
    pods.every(({ spec }) => !spec?.nodeName) && ![...ledger.leftAt.keys()].some((key) => key.endsWith('/web'));
  return (
    pods.length === 0 ||
    neverRan ||
    (!pods.some(isReady) && objects.list('nodes').every((node) => isClosed(world, node)))
  );
}

/** A run that was deleted by force rebooted the Node while this one asked it. No run is left to wait for. */
function metOrphanedReboot({ objects, ledger }: World, asker: StoredRun, nodeID: string): boolean {
  const since = Date.parse(asker.metadata.creationTimestamp ?? '') - RECENT_MS;
  return ledger.reloads.some(
    ({ run, at, ...reload }) =>
      reload.nodeID === nodeID && run.spec.action === 'Reboot' && at > since && !objects.current('nodereloads', run),
  );
}

/** At rest, each failure that was stored has had its event. */
export function checkAllTold({ objects, ledger }: World): void {
  const events = ledger.events.filter(({ reason, kind }) => reason === 'NodeFailed' && kind === 'NodeReload');
  for (const { run, nodeID, reason, call, at } of ledger.failures.toReversed()) {
    const index = events.findIndex(
      (event) => event.uid === run.metadata.uid && event.message.startsWith(`${nodeID} `) && event.at >= at,
    );
    if (index >= 0) events.splice(index, 1);
    else if (!objects.current('nodereloads', run)) continue;
    else if (ledger.crashes.some((crashedAt) => crashedAt >= call.sentAt && crashedAt < at + LONGEST_REPLY_MS))
      ledger.excuse(run, nodeID, 'a failure had no event', 'the controller died just after the write');
    else ledger.breach('no failure goes untold', `${run.metadata.name} failed ${nodeID} (${reason}) with no event`);
  }
}
