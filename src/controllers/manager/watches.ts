import type { Logger } from 'pino';
import type { Watch } from '../../cluster/caches/caches.ts';
import { problemOf } from '../../cluster/problems.ts';
import { Reflector } from '../../kube/cache/reflector.ts';
import type { Cached } from '../../kube/cache/store.ts';
import { KubeClient } from '../../kube/client/client.ts';
import type { Resource } from '../../kube/client/resources.ts';
import type { Problem } from '../../model/problem.ts';
import type { Controller } from './controller.ts';
import type { ManagerMetrics } from './metrics.ts';
import { OptionalResource } from './optional-resource.ts';

export interface WatchOptions {
  client: KubeClient;
  log: Logger;
  metrics: ManagerMetrics;
  watchSeconds?: number;
}

/** The end of a watch may be as late as any reply, but a dead connection should not go unnoticed for long. */
const LONGEST_GRACE_MS = 10_000;

interface Running {
  reflector: Reflector<unknown, Cached>;
  controllers: Controller[];
  problem?: Problem;
  /** For an optional watch: resolves at its first failure. */
  failed: Promise<void>;
}

/** Keeps the shared caches filled, and tells each controller whether those that it reads can be trusted. */
export class Watches {
  private readonly running = new Map<Watch['store'], Running>();

  constructor(private readonly options: WatchOptions) {}

  /** Resolves once each of the controller's caches holds a whole list. An optional one may have failed instead. */
  async start(controller: Controller): Promise<void> {
    const lists = controller.watches.map((watch) => {
      const running = this.running.get(watch.store) ?? this.add(watch);
      running.controllers.push(controller);
      return Promise.race([running.reflector.start(), running.failed]);
    });
    await Promise.all(lists);
  }

  stop(): void {
    for (const { reflector } of this.running.values()) reflector.stop();
  }

  private add({ resource, store, labelSelector, pageSize = 250, optional }: Watch): Running {
    const { client: shared, watchSeconds } = this.options;
    const client = optional ? new KubeClient(new OptionalResource(shared.transport, resource)) : shared;
    let fail: () => void;
    const failed = new Promise<void>((resolve) => (fail = resolve));
    const reflector = new Reflector(client, resource, store, {
      labelSelector,
      pageSize,
      watchSeconds,
      graceMs: watchSeconds && Math.min(LONGEST_GRACE_MS, watchSeconds * 1000),
      onHealth: (error) => {
        this.healthChanged(running, resource, error);
        if (optional && error) fail();
      },
    });
    const running: Running = { reflector, controllers: [], failed };
    this.running.set(store, running);
    return running;
  }

  private healthChanged(running: Running, { plural }: Resource, error: Error | undefined): void {
    const { log, metrics } = this.options;
    const problem = error && problemOf(error);
    if (problem) metrics.errors.inc({ class: problem.class });
    if (!problem) log.info({ resource: plural }, 'watch recovered');
    else if (!running.problem)
      log.warn({ resource: plural, class: problem.class, detail: problem.message }, 'watch failed');
    running.problem = problem && { ...problem, message: `cannot watch ${plural}: ${problem.message}` };
    for (const controller of running.controllers)
      controller.setCachesStale(controller.watches.map(({ store }) => this.running.get(store)?.problem).find(Boolean));
  }
}
