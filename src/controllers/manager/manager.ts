import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { collectDefaultMetrics } from 'prom-client';
import type { HostPodOptions } from '../../actions/action.ts';
import { createCaches } from '../../cluster/caches/caches.ts';
import { KubeClient } from '../../kube/client/client.ts';
import type { Connection } from '../../kube/client/connection.ts';
import { HttpTransport } from '../../kube/client/http-transport.ts';
import { EventRecorder } from '../../kube/runtime/event-recorder.ts';
import { LeaderElection, NotLeadingError } from '../../kube/runtime/leader-election.ts';
import { type ProbeReply, startProbeServer } from '../../kube/runtime/probe-server.ts';
import { http } from '../../services/http.ts';
import { monotonicClock, sleep, systemClock } from '../../util/clock.ts';
import { messageOf } from '../../util/errors.ts';
import { Controller } from '../nodereload/controller.ts';
import { Metrics } from '../nodereload/metrics.ts';
import type { Outside } from '../nodereload/toolkit.ts';
import { checkCluster } from './start-checks.ts';
import { Watchdog } from './watchdog.ts';
import { Watches } from './watches.ts';

export interface OperatorOptions {
  connection: Connection;
  namespace: string;
  httpAddress: string;
  /** Absent for no election. */
  leaseSeconds?: number;
  requestsPerSecond: number;
  /** The deadline of a request. Watches are renewed about as often, and work that idles for two of them is stuck. */
  timeoutSeconds: number;
  hostPod: HostPodOptions;
  outside: Omit<Outside, 'http'>;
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

/** The controller as a process: probes, election, watches and a clean end. */
export class Operator {
  private readonly metrics = new Metrics();
  private readonly watchdog: Watchdog;
  private readonly transport: HttpTransport;
  private readonly client: KubeClient;
  private readonly events: EventRecorder;
  private readonly watches: Watches;
  private readonly controller: Controller;
  private readonly election?: LeaderElection;
  private readonly lost = new AbortController();
  private state: 'checking' | 'standing by' | 'filling its caches' | 'working' | 'stopping' = 'checking';
  private fenced = false;

  constructor(private readonly options: OperatorOptions) {
    const { connection, namespace, leaseSeconds, timeoutSeconds, hostPod, outside, log } = options;
    const { metrics } = this;
    const identity = `${hostname()}_${randomUUID()}`;
    const fence = (): void => this.fence();
    const watchdog = (this.watchdog = new Watchdog(monotonicClock, timeoutSeconds * 2000));
    const { excuse, supervise } = watchdog;
    this.transport = new HttpTransport(connection, {
      qps: options.requestsPerSecond,
      timeoutMs: timeoutSeconds * 1000,
      beforeWrite: fence,
      onRequest: ({ method, code }) => metrics.requests.inc({ method, code }),
    });
    const client = (this.client = new KubeClient(watchdog.excusing(this.transport)));
    const warn = (what: string) => (error: unknown) => log.warn({ class: 'API', detail: messageOf(error) }, what);
    this.events = new EventRecorder(client, {
      component: 'nodereload',
      instance: hostname(),
      onError: warn('event dropped'),
    });
    const caches = createCaches();
    this.watches = new Watches({ client, caches, log, metrics, watchSeconds: timeoutSeconds });
    this.controller = new Controller({
      cluster: { client, caches, clock: systemClock, namespace, hostPod },
      outside: {
        http: (request) => excuse(http(request)),
        prometheus: outside.prometheus,
        instaclustr: { ...outside.instaclustr, fence, excuse },
      },
      events: this.events,
      log,
      metrics,
      supervise,
      cacheProblem: () => this.watches.problem(),
    });
    if (leaseSeconds === undefined) return;
    this.election = new LeaderElection(client, {
      namespace,
      name: LEASE_NAME,
      identity,
      leaseSeconds,
      onLost: (why) => this.lost.abort(new Error(`no longer the leader: ${why}`)),
      onError: warn('lease request failed'),
    });
  }

  /** Resolves after a clean end, once the signal aborts. Throws if it cannot start, or loses its Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const { connection, namespace, httpAddress, log } = this.options;
    const checked = checkCluster(this.client, connection.server, this.election && { namespace, name: LEASE_NAME });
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

  /** The caches are filled only now, so that they show all that the last leader did. */
  private async lead(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const { controller } = this;
    const ended = aborted(signal);
    this.state = 'filling its caches';
    await Promise.race([this.watches.start(controller), ended]);
    if (signal.aborted) return;
    this.metrics.sources = { runs: () => controller.runs.store.values(), queueDepth: () => controller.queue.depth };
    controller.start();
    this.state = 'working';
    this.options.log.info('leading');
    await ended;
  }

  private async shutDown(): Promise<void> {
    this.state = 'stopping';
    this.watches.stop();
    const finished = this.controller.stop().then(() => this.events.flush());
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
