import { Counter, Gauge, type Registry } from 'prom-client';
import { SCHEDULE_PHASES } from '../../api/schedule/status.ts';
import { isIneffective } from '../../machines/schedule/summary.ts';
import type { Schedule } from '../../model/schedule.ts';

export interface Sources {
  schedules(): Iterable<Schedule>;
  now(): number;
}

const OUTCOMES: Record<string, string> = { RunCreated: 'Started', TickSkipped: 'Skipped', TickMissed: 'Missed' };

/** No label names a schedule, so the number of series is fixed. */
export class ScheduleMetrics {
  /** Set once this process leads. A standby reports no schedules. */
  sources?: Sources;

  private readonly ticks = new Counter({
    name: 'nodereload_schedule_ticks_total',
    help: 'Ticks of schedules, by outcome: Started, Skipped for an earlier run, or Missed.',
    labelNames: ['outcome'],
    registers: [],
  });

  constructor(private readonly registry: Registry) {
    registry.registerMetric(this.ticks);
    for (const outcome of Object.values(OUTCOMES)) this.ticks.inc({ outcome }, 0);
    this.gauge('schedules', 'Schedules, by phase.', ['phase'], (gauge, schedules) => {
      for (const phase of SCHEDULE_PHASES)
        gauge.set({ phase }, schedules.filter(({ status }) => (status.phase ?? 'Idle') === phase).length);
    });
    this.gauge(
      'schedules_ineffective',
      'Schedules that are neither suspended nor blocked, and yet get nothing done.',
      [],
      (gauge, schedules, now) => gauge.set(schedules.filter(({ status }) => isIneffective(status, now)).length),
    );
    this.gauge(
      'nodes_needing_reload',
      'Nodes that the latest run of a schedule with onlyIf found in need or could not check, and has not reloaded.',
      [],
      (gauge, schedules) => gauge.set(schedules.reduce((sum, { status }) => sum + (status.nodesInNeed ?? 0), 0)),
    );
  }

  /** Counts an event, if it is about a tick. */
  countEvent(reason: string): void {
    const outcome = OUTCOMES[reason];
    if (outcome) this.ticks.inc({ outcome });
  }

  private gauge(
    name: string,
    help: string,
    labelNames: string[],
    fill: (gauge: Gauge, schedules: Schedule[], now: number) => void,
  ): void {
    const collect = (): void => {
      if (this.sources) fill(gauge, [...this.sources.schedules()], this.sources.now());
      // A gauge without labels starts at 0, which a standby cannot know to be true.
      else gauge.remove({});
    };
    const gauge: Gauge = new Gauge({ name: `nodereload_${name}`, help, labelNames, registers: [], collect });
    this.registry.registerMetric(gauge);
  }
}
