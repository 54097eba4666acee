// What holds of schedules, and of reloads only where they are needed.
import { TICK_FINALIZER } from '../../../src/api/constants.ts';
import { isFinished } from '../../../src/api/nodereload/status.ts';
import { type Call, holderOf, ownerOf, type StoredRun } from '../world/objects.ts';
import type { World } from '../world/world.ts';

export function isScheduled(run: StoredRun): boolean {
  return ownerOf(run)?.kind === 'NodeReloadSchedule';
}

export function watchNights(world: World): void {
  const { objects, ledger, hosts } = world;
  const ticks = new Set<string>();
  /** Runs that were deleted by force while their finalizer was the only record of their tick. */
  const erased = new Set<string>();
  objects.onChange('nodereloads', (before, after, call) => {
    if (after && !before && isScheduled(after)) {
      const isErased = erased.delete(after.metadata.name);
      if (isErased) ledger.excuse(after, '', 'a schedule made a run too many', 'a person removed a finalizer');
      if (call) checkCreation(world, after, call, ticks.has(after.metadata.name) && !isErased);
      ticks.add(after.metadata.name);
    }
    if (before && !after && !call && before.metadata.finalizers?.includes(TICK_FINALIZER))
      erased.add(before.metadata.name);
    const isPruned =
      call && before && !before.metadata.deletionTimestamp && (!after || after.metadata.deletionTimestamp);
    if (isPruned && !call.late && Number(before.metadata.resourceVersion) <= call.version) checkPruning(world, before);
  });

  ledger.onReload.push(({ run, nodeID, call }) => {
    if (!run.spec.onlyIf || run.spec.action !== 'Reboot') return;
    const yeses = ledger.yeses.filter((yes) => yes.run === run.metadata.uid && yes.nodeID === nodeID);
    if (yeses.some(({ bootID }) => bootID === hosts.get(nodeID)?.bootID) || ledger.restored) return;
    // No boot ID guards a pod that acts from outside.
    if (run.spec.podTemplate && yeses.length > 0 && (call.late || ledger.troubled.has(nodeID)))
      ledger.excuse(run, nodeID, 'a node was rebooted with no need', 'it changed after the live check');
    else ledger.breach('no reboot without a yes for that boot', `${run.metadata.name} rebooted ${nodeID}`);
  });
}

/** The nodes that failed after a reload, by the world's account, and that nobody has skipped. */
function harmedBy({ ledger }: World, run: StoredRun): string[] {
  const failed = run.status?.failedNodes.filter(
    ({ reason }) => reason !== 'WorkloadsNotRecovered' || run.spec.health?.onFailure !== 'Continue',
  );
  return (failed ?? [])
    .map(({ nodeID }) => nodeID)
    .filter((nodeID) => ledger.reloadsOf(run, nodeID).length > 0 && !run.spec.skipNodes?.includes(nodeID));
}

function checkCreation(world: World, run: StoredRun, call: Call, isRepeat: boolean): void {
  const { objects, ledger } = world;
  const { name, uid } = run.metadata;
  const siblings = objects
    .list('nodereloads')
    .filter(
      (other) =>
        other.metadata.uid !== uid && ownerOf(other)?.uid === ownerOf(run)?.uid && !other.metadata.deletionTimestamp,
    );
  const obstacle = siblings.find((other) => !isFinished(other.status?.phase) || harmedBy(world, other).length > 0);
  if (!isRepeat && !obstacle) return;
  const isUnseen = obstacle && Number(obstacle.metadata.resourceVersion) > (call.watched.nodereloads ?? 0);
  const consequence = 'a schedule made a run too many';
  if (call.late) ledger.excuse(run, '', consequence, 'a request landed after it was given up');
  else if (isRepeat) ledger.breach('one run a tick', `${name} was created again`);
  else if (isUnseen) ledger.excuse(run, '', consequence, 'the watch had not reported it');
  else
    ledger.breach(
      'harm stops a schedule',
      `${name} was created beside ${obstacle?.metadata.name}, which is unfinished or has harmed a node`,
    );
}

function checkPruning(world: World, run: StoredRun): void {
  const holds = world.objects.list('nodes').some((node) => holderOf(node) === run.metadata.uid);
  if (!isFinished(run.status?.phase) || holds || harmedBy(world, run).length > 0)
    world.ledger.breach(
      'harm stops a schedule',
      `${run.metadata.name} was pruned, and is unfinished or has harmed a node`,
    );
}
