// The run of a tick is named for it, so the API server refuses a second run for the same tick.
import { timestamp } from '../../api/duration.ts';
import { scheduleLabelOf } from '../../model/schedule.ts';

/** `nightly-20301220-2100`. The time is in UTC, where none comes twice. */
export function runNameOf(scheduleName: string, tick: number): string {
  const time = timestamp(tick).slice(0, 16).replace(/[-:]/g, '').replace('T', '-');
  return `${scheduleLabelOf(scheduleName)}-${time}`;
}

const RUN_NAME = /^(.+)-(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)$/;

/** The label of the schedule that would give a run this name. */
export function labelInRunName(runName: string): string | undefined {
  return RUN_NAME.exec(runName)?.[1];
}

/** The tick that a run is named for. It is read from the name because nobody can edit that. */
export function tickOfRun(scheduleName: string, runName: string): number | undefined {
  const tick = Date.parse(runName.replace(RUN_NAME, '$2-$3-$4T$5:$6Z'));
  return !Number.isNaN(tick) && runNameOf(scheduleName, tick) === runName ? tick : undefined;
}
