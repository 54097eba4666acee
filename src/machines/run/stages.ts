import { formatDuration, shortTimestamp, timestamp } from '../../api/duration.ts';
import type { Spec, Stage } from '../../api/nodereload/spec.ts';
import type { PendingNode, StageStatus } from '../../api/nodereload/status.ts';
import { count } from '../../api/text.ts';
import { durationMs } from '../../model/settings.ts';
import type { Plan } from './plan.ts';
import { type Reconcile, type Wait, wakeAt } from './reconcile.ts';

const WHOLE_PLAN: Stage = { name: 'all' };

function stagesOf(spec: Spec): Stage[] {
  return spec.stages ?? [WHOLE_PLAN];
}

export function stageOf(node: PendingNode): string {
  return node.stage ?? WHOLE_PLAN.name;
}

function membersOf<Node extends PendingNode>({ name }: Stage, nodes: Node[]): Node[] {
  return nodes.filter((node) => stageOf(node) === name);
}

export function initialStages(spec: Spec, plan: Plan): StageStatus[] {
  const nodes = [...plan.pendingNodes, ...plan.failedNodes];
  return stagesOf(spec).map((stage) => ({
    name: stage.name,
    phase: 'Pending',
    progress: `0/${membersOf(stage, nodes).length}`,
  }));
}

/** The first stage that is not completed. Only its nodes may start. */
export function currentStage({ status }: Reconcile): StageStatus | undefined {
  return status.stages.find(({ phase }) => phase !== 'Completed');
}

/** Brings `status.stages` up to date. Returns what the current stage waits for. With `halted`, no soak ends. */
export function advanceStages(reconcile: Reconcile, halted: boolean): Wait | undefined {
  const { run, status } = reconcile;
  let reached = true;
  let wait: Wait | undefined;
  status.stages = status.stages.map((before, index) => {
    const stage = stagesOf(run.spec)[index] ?? WHOLE_PLAN;
    const result = advanceStage(reconcile, stage, before, { reached, halted });
    if (reached) wait = result.wait;
    reached &&= result.state.phase === 'Completed';
    if (run.spec.stages) reportChange(reconcile, before, result.state);
    return result.state;
  });
  return wait;
}

interface StageResult {
  state: StageStatus;
  wait?: Wait;
}

function advanceStage(
  reconcile: Reconcile,
  stage: Stage,
  before: StageStatus,
  { reached, halted }: { reached: boolean; halted: boolean },
): StageResult {
  const { run, status, world } = reconcile;
  const size = (nodes: PendingNode[]): number => membersOf(stage, nodes).length;
  const [pending, active, failed] = [size(status.pendingNodes), size(status.activeNodes), size(status.failedNodes)];
  const completed = size(status.completedNodes);
  const progress = `${completed}/${pending + active + failed + completed + size(status.skippedNodes)}`;
  const startedAt = before.startedAt ?? (active > 0 ? timestamp(world.now) : undefined);
  const open: StageStatus = { name: stage.name, phase: startedAt ? 'Running' : 'Pending', progress, startedAt };

  // Only a retry opens a completed stage again, and it then soaks again.
  if (pending + active === 0 && before.phase === 'Completed') return { state: { ...before, progress } };
  const unapproved = stage.requireApproval && !startedAt && !run.spec.approvedStages?.includes(stage.name);
  if (unapproved && status.pendingNodes.length > 0) {
    const message = `Stage ${stage.name} (${count(pending, 'node')}) needs approval. Add its name to spec.approvedStages, or run: kubectl nodereload approve ${run.name} ${stage.name} -n ${run.namespace}`;
    return { state: open, wait: { reason: 'AwaitingApproval', message } };
  }
  const soaks = durationMs(stage.soak) > 0 && completed > 0;
  if (pending + active > 0 || !reached || (halted && (soaks || failed > 0))) return { state: open };
  if (soaks) return soak(reconcile, stage, { ...before, ...open });
  return { state: { ...open, phase: 'Completed', finishedAt: timestamp(world.now) } };
}

function soak(reconcile: Reconcile, stage: Stage, before: StageStatus): StageResult {
  const { status, world } = reconcile;
  const nodes = membersOf(stage, status.completedNodes).map(({ nodeID, baseline }) => ({
    nodeID,
    ...world.target(nodeID, baseline),
  }));
  const length = formatDuration(durationMs(stage.soak));

  const unhealthy = nodes.find(({ unhealthyReason }) => unhealthyReason);
  if (unhealthy) {
    const message = `Stage ${stage.name} must soak for ${length}, and starts over once ${unhealthy.nodeID} is healthy: it ${unhealthy.unhealthyReason}. Fix it, or cancel the run.`;
    return { state: { ...before, phase: 'Soaking', soakStartedAt: undefined }, wait: { reason: 'Soaking', message } };
  }
  // A later mark shows a flap that no reconcile saw, as when the controller was down.
  const lastMark = before.healthMark ?? '';
  const healthMark = nodes.reduce((latest, { healthMark: mark = '' }) => (mark > latest ? mark : latest), lastMark);
  const soakStartedAt = (healthMark === lastMark && before.soakStartedAt) || timestamp(world.now);
  const endsAt = Date.parse(soakStartedAt) + durationMs(stage.soak);
  const state = { ...before, soakStartedAt, healthMark: healthMark || undefined };
  if (world.now >= endsAt) return { state: { ...state, phase: 'Completed', finishedAt: timestamp(world.now) } };

  wakeAt(reconcile, endsAt);
  const message = `Stage ${stage.name} soaks for ${length}. The run goes on at ${shortTimestamp(endsAt)} if its nodes stay healthy.`;
  return { state: { ...state, phase: 'Soaking' }, wait: { reason: 'Soaking', message } };
}

function reportChange({ events }: Reconcile, before: StageStatus, after: StageStatus): void {
  if (after.startedAt && !before.startedAt) {
    events.push({ reason: 'StageStarted', message: `Started stage ${after.name}.` });
  }
  if (after.phase === 'Completed' && before.phase !== 'Completed') {
    events.push({
      reason: 'StageCompleted',
      message: `Completed stage ${after.name}: ${after.progress} nodes reloaded.`,
    });
  }
}
