import type { Logger } from 'pino';
import type { Cluster } from '../../actions/action.ts';
import { isFinished } from '../../api/nodereload/status.ts';
import { problemOf } from '../../cluster/problems.ts';
import { hasCode } from '../../kube/client/errors.ts';
import type { EventRecorder } from '../../kube/runtime/event-recorder.ts';
import { WorkQueue } from '../../kube/runtime/work-queue.ts';
import type { Problem } from '../../model/problem.ts';
import { formatRunRef, parseRunRef, type RunRef } from '../../model/run.ts';
import type { Supervise } from '../manager/watchdog.ts';
import { Claims } from './claims.ts';
import { EffectRunner } from './effect-runner.ts';
import type { Metrics } from './metrics.ts';
import { Observer } from './observe.ts';
import { Performer } from './perform.ts';
import { Reconciler, type Result } from './reconciler.ts';
import { Reporter } from './reporter.ts';
import type { RunMemory } from './run-memory.ts';
import { Runs } from './runs.ts';
import { createToolkit, type Outside } from './toolkit.ts';
import { Wakeups } from './wakeups.ts';

export interface ControllerOptions {
  cluster: Cluster;
  outside: Outside;
  events: Pick<EventRecorder, 'record'>;
  log: Logger;
  metrics: Metrics;
  /** Why the caches cannot be trusted, if so. */
  cacheProblem: () => Problem | undefined;
  /** Runs every pass and every effect, to notice one that never ends. */
  supervise?: Supervise;
  /** The source of jitter. */
  random?: () => number;
}

const WORKERS = 16;
/** With more nodes in flight than this, a run pauses after each status write, so that the next carries many changes. */
const BATCH = { aboveNodes: 10, msPerNode: 4, mostMs: 2000 };

/** The work queue and all that hangs on it. It has no I/O but through its options, so a simulation can run it whole. */
export class Controller {
  readonly runs: Runs;
  readonly queue: WorkQueue;
  readonly wakeups: Wakeups;
  private readonly reconciler: Reconciler;
  private readonly reporter: Reporter;
  private readonly memories = new Map<string, RunMemory>();
  private started = false;

  constructor(private readonly options: ControllerOptions) {
    const {
      cluster,
      outside,
      events,
      log,
      metrics,
      cacheProblem,
      random,
      supervise = (_what, work) => work(),
    } = options;
    const toolkit = createToolkit(cluster, outside);
    const runs = (this.runs = new Runs(cluster.client));
    const claims = new Claims(runs, cluster.caches);
    const reporter = (this.reporter = new Reporter(events, log, metrics, cluster.clock));
    this.queue = new WorkQueue((key) => supervise(`a pass over ${key}`, () => this.handle(key)), {
      workers: WORKERS,
      clock: cluster.clock,
      random,
      onError: (key, error) => this.passFailed(key, error),
    });
    const wakeups = (this.wakeups = new Wakeups(runs, cluster.caches, (key) => this.started && this.queue.add(key)));
    const observer = new Observer(toolkit, claims, cacheProblem);
    const performer = new Performer(toolkit, reporter);
    this.reconciler = new Reconciler({ toolkit, runs, claims, observer, performer, reporter, wakeups });
  }

  /** Call once every cache holds a whole list. */
  start(): void {
    this.started = true;
    this.wakeups.wakeAll();
  }

  async stop(): Promise<void> {
    await this.queue.stop();
    await Promise.all([...this.memories.values()].map(({ runner }) => runner.stop()));
  }

  private async handle(key: string): Promise<void> {
    const ref = parseRunRef(key);
    if (!ref) return;
    const memory = this.memories.get(key) ?? this.newMemory(ref);
    this.memories.set(key, memory);
    const stopTimer = this.options.metrics.reconcileSeconds.startTimer();
    const result = await this.reconciler.reconcile(ref, memory).finally(stopTimer);
    this.schedule(key, result);

    const run = this.runs.cached(ref);
    const status = run?.defect === undefined ? run?.status : undefined;
    if (status?.totalNodes) memory.candidates = undefined;
    const isOver = run ? isFinished(status?.phase) : !memory.healthySince?.size;
    if (isOver && memory.runner.blank) this.memories.delete(key);
  }

  private schedule(key: string, { wakeAt, wrote = [] }: Result): void {
    const times = wakeAt.filter((time) => time !== undefined);
    if (times.length === 0) this.queue.cancelTimer(key);
    else this.queue.addAfter(key, Math.min(...times) - this.options.cluster.clock.now());
    if (wrote.length > BATCH.aboveNodes)
      this.queue.holdOff(key, Math.min(BATCH.mostMs, wrote.length * BATCH.msPerNode));
  }

  private newMemory(ref: RunRef): RunMemory {
    const { cluster, random, supervise } = this.options;
    const runner = new EffectRunner({
      clock: cluster.clock,
      random,
      supervise: supervise && ((what, work) => supervise(`${what} for ${formatRunRef(ref)}`, work)),
      onSettled: () => this.queue.add(formatRunRef(ref)),
      onProblem: (effect, problem, error) => this.reporter.problem(ref, problem, { effect, error }),
    });
    return { runner };
  }

  private passFailed(key: string, error: unknown): void {
    const ref = parseRunRef(key);
    // Someone edited or deleted the run meanwhile. The next pass reads it afresh.
    if (ref && !hasCode(error, 404, 409)) this.reporter.problem(ref, problemOf(error), { error });
  }
}
