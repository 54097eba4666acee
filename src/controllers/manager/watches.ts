import type { Logger } from 'pino';
import { NODE_RELOADS } from '../../api/constants.ts';
import { type Caches, mapCaches } from '../../cluster/caches/caches.ts';
import { problemOf } from '../../cluster/problems.ts';
import { Reflector } from '../../kube/cache/reflector.ts';
import type { Cached, Store } from '../../kube/cache/store.ts';
import type { KubeClient } from '../../kube/client/client.ts';
import type { Resource } from '../../kube/client/resources.ts';
import type { Problem } from '../../model/problem.ts';
import type { Controller } from '../nodereload/controller.ts';
import type { Metrics } from '../nodereload/metrics.ts';

type Watch = Pick<Reflector<unknown, Cached>, 'start' | 'stop'>;

export interface WatchOptions {
  client: KubeClient;
  caches: Caches;
  log: Logger;
  metrics: Metrics;
  watchSeconds?: number;
}

/** The end of a watch may be as late as any reply, but a dead connection should not go unnoticed for long. */
const LONGEST_GRACE_MS = 10_000;

/** Keeps every cache filled, and knows whether they can be trusted. */
export class Watches {
  private readonly problems = new Map<string, Problem>();
  private reflectors: Watch[] = [];

  constructor(private readonly options: WatchOptions) {}

  problem(): Problem | undefined {
    const [first] = this.problems.values();
    return first;
  }

  /** Resolves once every cache holds a whole list. */
  async start(controller: Controller): Promise<void> {
    const { client, caches, watchSeconds } = this.options;
    const reflect = <Raw, T extends Cached>(resource: Resource, store: Store<Raw, T>, labelSelector?: string): Watch =>
      new Reflector(client, resource, store, {
        labelSelector,
        watchSeconds,
        graceMs: watchSeconds && Math.min(LONGEST_GRACE_MS, watchSeconds * 1000),
        // One run can be a megabyte.
        pageSize: resource === NODE_RELOADS ? 25 : 250,
        onHealth: (error) => this.healthChanged(controller, resource, error),
      });
    this.reflectors = [reflect(NODE_RELOADS, controller.runs.store), ...mapCaches(caches, reflect)];
    await Promise.all(this.reflectors.map((reflector) => reflector.start()));
  }

  stop(): void {
    for (const reflector of this.reflectors) reflector.stop();
  }

  private healthChanged({ wakeups }: Controller, { plural }: Resource, error: Error | undefined): void {
    const { log, metrics } = this.options;
    if (!error) {
      this.problems.delete(plural);
      log.info({ resource: plural }, 'watch recovered');
      if (this.problems.size === 0) wakeups.wakeAll();
      return;
    }
    const problem = problemOf(error);
    metrics.errors.inc({ class: problem.class });
    if (!this.problems.has(plural))
      log.warn({ resource: plural, class: problem.class, detail: problem.message }, 'watch failed');
    this.problems.set(plural, { ...problem, message: `cannot watch ${plural}: ${problem.message}` });
    wakeups.wakeUnfinished();
  }
}
