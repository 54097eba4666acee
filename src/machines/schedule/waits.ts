// Notices a run that will not end by itself, which would keep its schedule from ever creating another.
import { shortTimestamp } from '../../api/duration.ts';
import type { Status } from '../../api/nodereload/status.ts';
import type { ScheduleStatus } from '../../api/schedule/status.ts';
import type { Run } from '../../model/run.ts';

export type Wait = NonNullable<ScheduleStatus['wait']>;

export interface WaitState {
  /** What to store. */
  wait?: Wait;
  /** Set once the run has waited too long. */
  overdue?: Pick<Wait, 'since' | 'reason'>;
  /** When it will have. */
  overdueAt?: number;
}

const LONGEST_WAIT_MS = 24 * 3_600_000;
const EXPECTED_WAITS = ['OutsideWindow', 'Soaking', 'Frozen'];

/** A node's own wait, for a run that is still busy with the nodes that it started a day ago. */
function ofActiveNodes({ activeNodes, reason }: Status, now: number): WaitState {
  const since = Math.max(...activeNodes.map(({ startedAt }) => Date.parse(startedAt)));
  const overdueAt = since + LONGEST_WAIT_MS;
  return now >= overdueAt ? { overdue: { since: shortTimestamp(since), reason } } : { overdueAt };
}

/**
 * The run's own `waitingSince` starts over whenever its window closes, so with a nightly window it never reaches a day.
 * The stored wait lasts through the closed hours, until the run gets further.
 */
export function trackWait({ uid, status }: Run, stored: Wait | undefined, now: number): WaitState {
  if (!status) return {};
  if (status.activeNodes.length > 0) return ofActiveNodes(status, now);
  const progress = `${uid}/${status.attempt}/${status.pendingNodes.length}`;
  const earlier = stored?.progress === progress ? stored : undefined;
  if (status.phase === 'Running' || EXPECTED_WAITS.includes(status.reason))
    return { wait: earlier, overdue: earlier?.overdue ? earlier : undefined };

  const beginnings = [earlier?.since, status.waitingSince].flatMap((time) => (time ? [Date.parse(time)] : []));
  const since = shortTimestamp(Math.min(now, ...beginnings));
  const wait: Wait = { progress, since, reason: status.reason };
  const overdueAt = Date.parse(since) + LONGEST_WAIT_MS;
  return now >= overdueAt ? { wait: { ...wait, overdue: true }, overdue: wait } : { wait, overdueAt };
}
