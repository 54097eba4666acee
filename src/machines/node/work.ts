import type { HookRole } from '../../api/constants.ts';
import { formatDuration, shortTimestamp } from '../../api/duration.ts';
import type { ActiveNode } from '../../api/nodereload/status.ts';
import { count, listSome } from '../../api/text.ts';
import type { Effect } from '../../model/effects.ts';
import { nameOf } from '../../model/pods.ts';
import { drainEndsAt, isCordonedForUs, obstacleEndsAt, settlesAt, suspicionEndsAt } from './guards.ts';
import type { NodeInput } from './input.ts';

/** What a node at rest in a step calls for. */
export interface Work {
  /** What it waits for. It holds no countdown, which would cost a status write on every reconcile. */
  message: string;
  effect?: Effect;
  /** Times at which the node may move although nothing has happened. */
  times?: (number | undefined)[];
}

function isDue(at: number | undefined, { now }: NodeInput): boolean {
  return at !== undefined && at <= now;
}

function poll(node: ActiveNode, input: NodeInput): Effect | undefined {
  return isDue(input.facts.pollAt, input) ? { type: 'Poll', node } : undefined;
}

function evictions(node: ActiveNode, input: NodeInput): Work {
  const { remaining = [], blocked, refusal } = input.facts.drain ?? {};
  const waiting = remaining.filter(({ leaving }) => !leaving);
  const pods = waiting.filter((pod) => isDue(pod.blocked?.retryAt ?? 0, input));
  const message = `waiting for ${count(remaining.length, 'pod')} to leave: ${listSome(remaining.map(nameOf))}`;
  return {
    message: refusal ?? blocked ?? message,
    effect: !refusal && pods.length > 0 ? { type: 'Evict', node, pods } : undefined,
    times: waiting.map((pod) => pod.blocked?.retryAt),
  };
}

/** Someone may uncordon a node after its trigger. Until the reload begins, it is emptied again. */
function keepDrained(node: ActiveNode, input: NodeInput): Work | undefined {
  const { drain, progress, holder } = input.facts;
  if (!drain || holder) return undefined;
  if (!isCordonedForUs(input.facts)) {
    return { message: 'someone uncordoned it; cordoning it again', effect: { type: 'Hold', node, cordon: true } };
  }
  return drain.remaining.length > 0 && progress.state !== 'running' ? evictions(node, input) : undefined;
}

function hook(role: HookRole, node: ActiveNode, input: NodeInput): Work {
  const progress = input.facts.hook;
  return 'message' in progress
    ? { message: `${role} hook: ${progress.message}`, effect: poll(node, input) }
    : { message: `starting the ${role} hook`, effect: { type: 'RunHook', node, role } };
}

/** `justTriggered`: the intent to trigger is not stored yet, and will be before any effect runs. */
export function nodeWork(node: ActiveNode, input: NodeInput, justTriggered: boolean): Work {
  const { facts, settings, spec } = input;
  const { noun } = settings.traits;
  const args = { context: node, event: input };

  switch (node.step) {
    case 'Holding': {
      // With nothing to do in between, one write both holds and cordons.
      const cordon = settings.drain.enabled && !spec.hooks?.before && facts.progress.state !== 'done';
      return { message: 'taking hold of it', effect: facts.hold ? { type: 'Hold', node, cordon } : poll(node, input) };
    }
    case 'BeforeHook':
      return hook('before', node, input);
    case 'Cordoning':
      return { message: 'cordoning it', effect: { type: 'Hold', node, cordon: true }, times: [drainEndsAt(args)] };
    case 'Draining': {
      const work = evictions(node, input);
      return { ...work, times: [...(work.times ?? []), drainEndsAt(args)] };
    }
    case 'Detaching': {
      // Some of the volumes may belong to pods that stay, such as a DaemonSet's.
      const pods = facts.drain?.staying.filter(({ claims, volumes }) => claims && !volumes) ?? [];
      return {
        message: `waiting for volumes to detach: ${listSome(facts.drain?.volumes ?? [])}`,
        effect: pods.length > 0 ? { type: 'ResolveVolumes', node, pods } : undefined,
      };
    }
    case 'Preparing':
      return {
        message: facts.obstacle?.message ?? `preparing the ${noun}`,
        effect: poll(node, input),
        times: [obstacleEndsAt(args)],
      };
    case 'Triggering': {
      const terms = { first: justTriggered, stayingPods: facts.drain?.staying.map(({ uid }) => uid) };
      const effect =
        facts.progress.state === 'unknown' ? poll(node, input) : ({ type: 'Trigger', node, ...terms } as const);
      return keepDrained(node, input) ?? { message: `starting the ${noun}`, effect };
    }
    case 'Reloading':
      return (
        keepDrained(node, input) ?? {
          message: 'message' in facts.progress ? facts.progress.message : `looking up the ${noun}`,
          times: [suspicionEndsAt(args)],
          effect: poll(node, input),
        }
      );
    case 'Settling':
      if (!node.healthySince) return { message: `the ${noun} is done, but it ${facts.target?.unhealthyReason}` };
      return {
        message: `it must stay healthy for ${formatDuration(settings.settleMs)} (settleTime), until ${shortTimestamp(settlesAt(args))}`,
        times: [settlesAt(args)],
      };
    case 'AfterHook':
      if (facts.hook.state === 'done')
        return { message: `the after hook is done, but it ${facts.target?.unhealthyReason}` };
      return hook('after', node, input);
    case 'Releasing':
      return node.held
        ? {
            message: 'recording that it stays held',
            effect: { type: 'Record', nodeID: node.nodeID, record: { quarantined: true } },
          }
        : { message: 'releasing it', effect: { type: 'Release', nodeID: node.nodeID, keepCordon: false } };
  }
}
