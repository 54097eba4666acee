// What holds of every reload, and of every request that leads to one.
import { RUN_UID_LABEL } from '../../../src/api/constants.ts';
import type { Step } from '../../../src/api/nodereload/steps.ts';
import { type Call, ownerOf, type StoredRun } from '../world/objects.ts';
import type { World } from '../world/world.ts';
import { type Ledger, type Limit, metadataOf, type Reload } from './ledger.ts';

/** How long the controller looks for the operation of a POST whose outcome it does not know. */
const ADOPTION_MS = 5000;
const LATE: Limit = 'a write landed after it was given up';
const HOOK_STEPS: Record<string, Step> = { before: 'BeforeHook', after: 'AfterHook' };

export function watchReloads(world: World): void {
  const { objects, ledger } = world;
  ledger.onReload = (reload) => {
    if (reload.operation) checkIntent(world, reload.run, reload.nodeID, ['Triggering'], reload.call);
    checkOnce(world, reload);
    if (reload.run.spec.drain?.enabled) checkDrained(world, reload);
  };
  ledger.onEviction = (run, pod, call) => {
    if (run.spec.action === 'RestartPod') checkIntent(world, run, pod.metadata.name, ['Triggering'], call);
    else checkIntent(world, run, pod.spec?.nodeName ?? '', ['Draining', 'Triggering', 'Reloading'], call);
  };
  objects.onChange('jobs', (before, job, call) => {
    const run = ledger.runs.get(job?.metadata.labels?.[RUN_UID_LABEL] ?? '');
    if (before || !job || !call || !run) return;
    const { nodeID, role } = metadataOf(job);
    checkIntent(world, run, nodeID, [HOOK_STEPS[role] ?? 'Triggering'], call);
  });
}

/** Late, a request meets a later status, and a status overtakes a request. The other promises judge what comes of it. */
function checkIntent({ ledger }: World, run: StoredRun, nodeID: string, steps: Step[], call: Call): void {
  const step = run.status?.activeNodes.find((node) => node.nodeID === nodeID)?.step;
  if (call.late || ledger.writtenLateAt.has(run.metadata.uid) || (step && steps.includes(step))) return;
  ledger.breach('intent before effect', `${run.metadata.name} acted on ${nodeID}, whose stored step is ${step}`);
}

function checkOnce({ ledger }: World, reload: Reload): void {
  const { run, nodeID, attempt } = reload;
  const all = ledger.reloadsOf(run, nodeID);
  const first = all.findLast((earlier) => earlier.attempt === attempt);
  const completed = run.status?.completedNodes.some((node) => node.nodeID === nodeID);
  if (attempt > run.spec.attempt) ledger.breach('one reload an attempt', `nobody asked for attempt ${attempt}`);
  if (!first && !(completed && all.length > 0)) return;

  const limit = excuseForRepeat(ledger, first ?? (all.at(-1) as Reload), reload);
  if (limit) ledger.limits.push(limit);
  else ledger.breach('one reload an attempt', `${run.metadata.name} reloaded ${nodeID} again in attempt ${attempt}`);
}

function excuseForRepeat(ledger: Ledger, first: Reload, { run, call }: Reload): Limit | undefined {
  if (first.call === call) return undefined;
  // Instaclustr has no idempotency key. A POST with an unknown outcome is repeated if no operation shows in time.
  const hiddenUntil = Math.min(first.operation?.visibleAt ?? 0, call.sentAt);
  if (hiddenUntil - first.call.sentAt >= ADOPTION_MS) return 'Instaclustr hid the operation';
  // A request timed out, its repeat was refused, the node counted as untriggered, and then the request landed.
  // Or a dead leader's last write, of a refused trigger, landed while its successor was triggering.
  if (first.call.late || ledger.writtenLateAt.has(run.metadata.uid)) return LATE;
  // Or the repeat did the work, and then the request landed. A Job's name stops that only until the Job is deleted.
  // A boot ID and a pod's UID stop it for good.
  return call.late && run.spec.action !== 'Reboot' && run.spec.action !== 'RestartPod' ? LATE : undefined;
}

/** Nothing makes the check and the reload one step, so what others do in between is excused, and only that. */
function checkDrained({ objects, ledger }: World, { run, nodeID, checked, call }: Reload): void {
  const breach = (detail: string) =>
    ledger.breach('drained before the reload', `${run.metadata.name} reloaded ${nodeID}, but ${detail}`);
  const cordon = ledger.cordons.get(nodeID);
  if (!objects.get('nodes', nodeID)?.spec?.unschedulable) {
    // The node was given back because nothing showed that a reload could still fire.
    if (cordon?.by && (call.late || ledger.writtenLateAt.has(run.metadata.uid))) return void ledger.limits.push(LATE);
    if (cordon?.by) return breach('the controller had uncordoned it');
    if ((cordon?.version ?? 0) <= (checked?.node ?? 0)) return breach('it was not cordoned');
    ledger.limits.push('changed after the live check');
  }
  for (const pod of objects.list('pods')) {
    if (pod.spec?.nodeName !== nodeID || ['DaemonSet', 'Job'].includes(ownerOf(pod)?.kind ?? '')) continue;
    if ((ledger.boundAt.get(pod.metadata.uid) ?? 0) <= (checked?.pods ?? 0))
      return breach(`${pod.metadata.name} was on it`);
    ledger.limits.push('changed after the live check');
  }
}
