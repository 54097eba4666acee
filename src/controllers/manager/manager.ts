import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { collectDefaultMetrics } from 'prom-client';
import { createCaches } from '../../cluster/caches/caches.ts';
import type { HostPodOptions } from '../../cluster/cluster.ts';
import { KubeClient } from '../../kube/client/client.ts';
import type { Connection } from '../../kube/client/connection.ts';
import { HttpTransport } from '../../kube/client/http-transport.ts';
import { EventRecorder } from '../../kube/runtime/event-recorder.ts';
import { LeaderElection, NotLeadingError } from '../../kube/runtime/leader-election.ts';
import { type ProbeReply, startProbeServer } from '../../kube/runtime/probe-server.ts';
import { http } from '../../services/http.ts';
import { monotonicClock, sleep, systemClock } from '../../util/clock.ts';
import { messageOf } from '../../util/errors.ts';
import type { Controller, ControllerContext, ControllerFactory } from './controller.ts';
import { fencedHttp } from './http-client.ts';
import { ManagerMetrics } from './metrics.ts';
import { checkCluster } from './start-checks.ts';
import { Watchdog } from './watchdog.ts';
import { Watches } from './watches.ts';

export interface ManagerOptions {
  connection: Connection;
  namespace: string;
  httpAddress: string;
  /** Absent for no election. */
  leaseSeconds?: number;
  requestsPerSecond: number;
  /** The deadline of a request. Watches are renewed about as often, and work that idles for two of them is stuck. */
  timeoutSeconds: number;
  hostPod: HostPodOptions;
  controllers: ControllerFactory[];
  log: Logger;
}

const LEASE_NAME = 'nodereload';
/** Work that takes longer to end is cut off, which is as safe as a crash. */
const SHUTDOWN_MS = 2000;

function aborted(signal: AbortSignal): Promise<unknown> {
  return signal.aborted ? Promise.resolve() : once(signal, 'abort');
}

function probe(fault: string | undefined): Promise<ProbeReply> {
  return Promise.resolve(fault ? { status: 503, body: `${fault}\n` } : { status: 200, body: 'ok\n' });
}

/** Owns what the controllers share: caches, clients, the election and the probes. It starts them once it leads. */
export class Manager {
  private readonly metrics = new ManagerMetrics();
  private readonly watchdog: Watchdog;
  private readonly transport: HttpTransport;
  private readonly client: KubeClient;
  private readonly events: EventRecorder;
  private readonly watches: Watches;
  private readonly controllers: Controller[];
  private readonly election?: LeaderElection;
  private readonly lost = new AbortController();
  private state: 'checking' | 'standing by' | 'filling its caches' | 'working' | 'stopping' = 'checking';
  private fenced = false;

  constructor(private readonly options: ManagerOptions) {
    const { connection, namespace, leaseSeconds, timeoutSeconds, hostPod, controllers, log } = options;
    const { metrics } = this;
    const identity = `${hostname()}_${randomUUID()}`;
    const fence = (): void => this.fence();
    const watchdog = (this.watchdog = new Watchdog(monotonicClock, timeoutSeconds * 2000));
    this.transport = new HttpTransport(connection, {
      qps: options.requestsPerSecond,
      timeoutMs: timeoutSeconds * 1000,
      beforeWrite: fence,
      onRequest: ({ method, code }) => metrics.requests.inc({ method, code }),
    });
    const client = (this.client = new KubeClient(watchdog.watching(this.transport)));
    const warn = (what: string) => (error: unknown) => log.warn({ class: 'API', detail: messageOf(error) }, what);
    this.events = new EventRecorder(client, {
      component: 'nodereload',
      instance: hostname(),
      onError: warn('event dropped'),
    });
    this.watches = new Watches({ client, log, metrics, watchSeconds: timeoutSeconds });
    const send = fencedHttp(http, monotonicClock, fence);
    const context: ControllerContext = {
      cluster: { client, caches: createCaches(), clock: systemClock, namespace, hostPod },
      http: (request) => watchdog.waitingFor(send(request)),
      events: this.events,
      log,
      metrics,
      supervise: watchdog.supervise,
    };
    this.controllers = controllers.map((create) => create(context));
    if (leaseSeconds === undefined) return;
    this.election = new LeaderElection(client, {
      namespace,
      name: LEASE_NAME,
      identity,
      leaseSeconds,
      onLost: (why) => this.lost.abort(new Error(`no longer the leader: ${why}`)),
      onStandby: () => this.watches.warm(this.controllers.flatMap(({ watches }) => watches)),
      onError: warn('lease request failed'),
    });
  }

  /** Resolves after a clean end, once the signal aborts. Throws if it cannot start, or loses its Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const { connection, namespace, httpAddress, log } = this.options;
    const permissions = this.controllers.flatMap((controller) => controller.permissions);
    const lease = this.election && { namespace, name: LEASE_NAME };
    const checked = checkCluster(this.client, connection.server, permissions, lease);
    await Promise.race([checked, aborted(signal)]);
    if (signal.aborted) return;
    collectDefaultMetrics({ register: this.metrics.registry });
    // These three are gauges named as counters, which promtool rightly refuses.
    for (const name of ['handles', 'requests', 'resources'])
      this.metrics.registry.removeSingleMetric(`nodejs_active_${name}_total`);
    this.state = this.election ? 'standing by' : 'filling its caches';
    const server = await startProbeServer(httpAddress, {
      '/healthz': () => probe(this.stuck()),
      '/readyz': () => probe(this.state === 'working' || this.state === 'standing by' ? undefined : this.state),
      '/metrics': async () => ({
        status: 200,
        body: await this.metrics.registry.metrics(),
        contentType: this.metrics.registry.contentType,
      }),
    });
    log.info({ server: connection.server, namespace, address: server.address }, 'started');

    const ended = new AbortController();
    for (const cause of [signal, this.lost.signal]) cause.addEventListener('abort', () => ended.abort());
    if (!signal.aborted && ((await this.election?.acquire(signal)) ?? true)) await this.lead(ended.signal);
    await this.shutDown();
    await server.close();
    this.lost.signal.throwIfAborted();
    log.info('stopped');
  }

  /** No controller starts before its caches show all that the last leader did. */
  private async lead(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const ended = aborted(signal);
    this.state = 'filling its caches';
    const started = this.controllers.map(async (controller) => {
      await this.watches.start(controller);
      if (!signal.aborted) controller.start();
    });
    await Promise.race([Promise.all(started), ended]);
    if (signal.aborted) return;
    this.metrics.leader.set(1);
    this.state = 'working';
    this.options.log.info('leading');
    await ended;
  }

  private async shutDown(): Promise<void> {
    this.state = 'stopping';
    this.watches.stop();
    const finished = Promise.all(this.controllers.map((controller) => controller.stop())).then(() =>
      this.events.flush(),
    );
    if (!this.lost.signal.aborted) await Promise.race([finished, sleep(monotonicClock, SHUTDOWN_MS)]);
    this.fenced = true;
    await this.election?.release();
    this.transport.close();
  }

  /** Stands before every write, here and outside, so that a process that was frozen past its Lease sends none. */
  private fence(): void {
    if (this.fenced) throw new NotLeadingError('the controller is stopping');
    this.election?.assertLeading();
  }

  /** The kubelet does not keep a probe's reply, so the log has the cause of the restart. */
  private stuck(): string | undefined {
    const detail = this.watchdog.stuck();
    if (detail) this.options.log.error({ class: 'Unexpected', detail }, 'stuck');
    return detail;
  }
}
