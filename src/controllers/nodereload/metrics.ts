import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { PHASES } from '../../api/nodereload/status.ts';
import type { StoredRun } from '../../model/run.ts';

export interface Sources {
  runs(): Iterable<StoredRun>;
  queueDepth(): number;
}

const STEP_BUCKETS = [0.1, 0.5, 1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/** No label names a node or a run, so the number of series is fixed. */
export class RunMetrics {
  /** Set once this process leads. A standby has no caches, and reports no runs. */
  sources?: Sources;

  readonly nodes = new Counter({
    name: 'nodereload_nodes_total',
    help: 'Nodes that have ended, by action and outcome.',
    labelNames: ['action', 'outcome'],
    registers: [],
  });
  readonly stepSeconds = new Histogram({
    name: 'nodereload_step_duration_seconds',
    help: 'How long nodes stayed in a step.',
    labelNames: ['action', 'step'],
    buckets: STEP_BUCKETS,
    registers: [],
  });
  readonly reconcileSeconds = new Histogram({
    name: 'nodereload_reconcile_duration_seconds',
    help: 'How long one reconcile of one run took.',
    registers: [],
  });

  constructor(private readonly registry: Registry) {
    for (const metric of [this.nodes, this.stepSeconds, this.reconcileSeconds]) registry.registerMetric(metric);
    this.gauge('queue_depth', 'Runs that wait for a worker.', [], (gauge) =>
      gauge.set(this.sources?.queueDepth() ?? 0),
    );
    this.runGauge('runs', 'Runs, by phase.', ['phase'], (gauge, runs) => {
      for (const phase of PHASES) {
        gauge.set(
          { phase },
          runs.filter((run) => run.defect === undefined && (run.status?.phase ?? 'Pending') === phase).length,
        );
      }
    });
    this.runGauge('runs_stalled', 'Unfinished runs that wait for a person to fix an error.', [], (gauge, runs) => {
      gauge.set(runs.filter(isStalled).length);
    });
    this.runGauge('held_nodes', 'Nodes that runs hold: active, or after a failure.', ['state'], (gauge, runs) => {
      const statuses = runs.flatMap((run) => (run.defect === undefined && run.status) || []);
      gauge.set({ state: 'active' }, statuses.flatMap(({ activeNodes }) => activeNodes).length);
      const waiting = statuses.flatMap(({ failedNodes, pendingNodes }) => [...failedNodes, ...pendingNodes]);
      gauge.set({ state: 'failed' }, waiting.filter(({ held }) => held).length);
    });
  }

  private gauge(name: string, help: string, labelNames: string[], fill: (gauge: Gauge) => void): void {
    const gauge: Gauge = new Gauge({
      name: `nodereload_${name}`,
      help,
      labelNames,
      registers: [],
      collect: () => fill(gauge),
    });
    this.registry.registerMetric(gauge);
  }

  private runGauge(
    name: string,
    help: string,
    labelNames: string[],
    fill: (gauge: Gauge, runs: StoredRun[]) => void,
  ): void {
    this.gauge(name, help, labelNames, (gauge) => {
      if (this.sources) fill(gauge, [...this.sources.runs()]);
      // A gauge without labels starts at 0, which a standby cannot know to be true.
      else gauge.remove({});
    });
  }
}

function isStalled(run: StoredRun): boolean {
  if (run.defect !== undefined) return true;
  return run.status?.phase !== 'Failed' && run.status?.conditions.some(({ type }) => type === 'Stalled') === true;
}
