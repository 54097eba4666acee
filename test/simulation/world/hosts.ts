import type { Conduct, NodePlan } from '../schedule.ts';
import type { VirtualClock } from './clock.ts';
import { condition, isHealthy, isReady, type Node, type Objects } from './objects.ts';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const NEED_LABEL = 'simulation/need';
export const AUTOSCALER_TAINT = 'ToBeDeletedByClusterAutoscaler';

const TAKES_MS = { notice: 1000, boot: 8000, ready: 500 };
const ROLE_PREFIX = 'node-role.kubernetes.io/';

export interface Host {
  bootID: string;
  state: 'up' | 'rebooting' | 'down';
  shutdown?: NodePlan['shutdown'];
  /** What a reload has broken. Either way, no pod becomes Ready on it. */
  broken?: 'network' | 'pods';
}

export type HostEvent = 'shutsDown' | 'boots' | 'reports' | 'breaks';

/** The machines behind the Nodes, and the repair and the autoscaler that remove them. */
export class Hosts {
  readonly conducts = new Map<string, Conduct>();
  /** A Node that stays unhealthy this long is deleted. */
  repairMs?: number;
  onEvent?: (name: string, event: HostEvent, host: Host) => void;
  private readonly hosts = new Map<string, Host>();
  private readonly cancelRepairs = new Map<string, () => void>();

  constructor(
    private readonly objects: Objects,
    private readonly clock: VirtualClock,
  ) {
    objects.onChange('nodes', (before, after) => {
      if (after && !before) this.hosts.set(after.metadata.name, hostOf(after));
      if (before && !after) this.hosts.delete(before.metadata.name);
      if (before && after && isHealthy(before) !== isHealthy(after)) this.planRepair(after);
    });
  }

  get rebooting(): string[] {
    return [...this.hosts].filter(([, { state }]) => state === 'rebooting').map(([name]) => name);
  }

  get(name = ''): Host | undefined {
    return this.hosts.get(name);
  }

  add(name: string, { controlPlane, zone, cordoned, conduct, shutdown, need }: NodePlan): void {
    if (conduct) this.conducts.set(name, conduct);
    const role = controlPlane && { [`${ROLE_PREFIX}${controlPlane === 'etcd' ? 'etcd' : 'control-plane'}`]: '' };
    const labels = { pool: 'all', [ZONE_LABEL]: zone ?? 'a', ...role, ...(need && { [NEED_LABEL]: need }) };
    const conditions = [condition('Ready', true, this.objects.timestamp)];
    const status = { nodeInfo: { bootID: `boot-${this.objects.version}` }, conditions };
    this.objects.create('nodes', { metadata: { name, labels }, spec: cordoned ? { unschedulable: true } : {}, status });
    Object.assign(this.hosts.get(name) as Host, { shutdown });
  }

  /** The kubelet falls silent. The machine keeps its boot ID. */
  fail(name: string): void {
    const host = this.hosts.get(name);
    if (host?.state !== 'up') return;
    host.state = 'down';
    this.report(name, host);
  }

  recover(name: string): void {
    const host = this.hosts.get(name);
    if (host?.state !== 'down') return;
    host.state = 'up';
    this.report(name, host);
  }

  fixAll(): void {
    this.conducts.clear();
    for (const [name, host] of this.hosts) {
      const { broken } = host;
      host.broken = undefined;
      if (broken && host.state === 'up') this.report(name, host);
      this.recover(name);
    }
  }

  /** Does the lasting harm that a reload does to a machine of this conduct. */
  harm(name: string, conduct: Conduct | undefined): void {
    const host = this.hosts.get(name);
    if (!host || (conduct !== 'losesNetwork' && conduct !== 'breaksPods')) return;
    host.broken = conduct === 'losesNetwork' ? 'network' : 'pods';
    if (host.state !== 'up') return;
    this.report(name, host);
    this.onEvent?.(name, 'breaks', host);
  }

  reboot(name: string, conduct?: Conduct): void {
    const host = this.hosts.get(name);
    if (!host || host.state === 'rebooting') return;
    host.state = 'rebooting';
    const after = (ms: number, step: () => void) => this.clock.after(ms, () => this.hosts.get(name) === host && step());
    if (conduct !== 'quick') after(TAKES_MS.notice, () => this.report(name, host));
    after(TAKES_MS.notice, () => this.onEvent?.(name, 'shutsDown', host));
    after(TAKES_MS.boot, () => {
      host.bootID = `boot-${this.objects.version}-${this.clock.now}`;
      host.state = 'down';
      this.harm(name, conduct);
      this.onEvent?.(name, 'boots', host);
      if (conduct === 'hangs') return;
      if (conduct === 'quick') return this.recover(name);
      this.report(name, host);
      after(TAKES_MS.ready, () => this.recover(name));
    });
  }

  /** An autoscaler taints a healthy Node, and removes it later. It may have chosen the Node before it was held. */
  scaleIn(node: Node, ms: number): void {
    if (!isHealthy(node) || this.hosts.get(node.metadata.name)?.state !== 'up') return;
    this.objects.patch('nodes', node, { spec: { taints: [{ key: AUTOSCALER_TAINT, effect: 'NoSchedule' }] } });
    this.clock.after(ms, () => this.objects.remove('nodes', node));
  }

  private planRepair(node: Node): void {
    const { uid } = node.metadata;
    this.cancelRepairs.get(uid)?.();
    if (this.repairMs === undefined || isHealthy(node)) return;
    const cancel = this.clock.after(this.repairMs, () => this.objects.remove('nodes', node));
    this.cancelRepairs.set(uid, cancel);
  }

  private report(name: string, host: Host): void {
    const node = this.objects.get('nodes', name);
    if (!node) return;
    const earlier = node.status?.conditions ?? [];
    const reported = (type: string, holds: boolean) =>
      earlier.find((one) => one.type === type && (one.status === 'True') === holds) ??
      condition(type, holds, this.objects.timestamp);
    const conditions = [reported('Ready', host.state === 'up')];
    if (host.broken === 'network' || earlier.length > 1)
      conditions.push(reported('NetworkUnavailable', host.broken === 'network'));
    this.objects.patch('nodes', node, { status: { conditions, nodeInfo: { bootID: host.bootID } } });
    this.onEvent?.(name, 'reports', host);
  }
}

export function isControlPlane(node: Node | undefined): boolean {
  return Object.keys(node?.metadata.labels ?? {}).some((label) => label.startsWith(ROLE_PREFIX));
}

function hostOf(node: Node): Host {
  return { bootID: node.status?.nodeInfo?.bootID ?? '', state: isReady(node) ? 'up' : 'down' };
}
