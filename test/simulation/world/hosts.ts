import { ROLE_LABEL } from '../../../src/api/constants.ts';
import type { Ledger } from '../promises/ledger.ts';
import type { Conduct, NodePlan } from '../schedule.ts';
import type { VirtualClock } from './clock.ts';
import { isReady, type Node, type Objects, ownerOf, type Pod } from './objects.ts';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';

const TAKES_MS = { start: 200, stop: 700, command: 1500, notice: 1000, boot: 8000, ready: 500 };
const JOB_START_MS: Partial<Record<Conduct, number>> = { forgets: 1, slow: 20_000, tooSlow: 122_000 };

interface Host {
  bootID: string;
  state: 'up' | 'rebooting' | 'down';
}

/** The machines and their kubelets. Nothing is run: a pod's effect is written into the ledger. */
export class Hosts {
  readonly conducts = new Map<string, Conduct>();
  private readonly hosts = new Map<string, Host>();
  /** Pods with a step under way, by UID. */
  private readonly busy = new Set<string>();

  constructor(
    private readonly objects: Objects,
    private readonly clock: VirtualClock,
    private readonly ledger: Ledger,
  ) {
    objects.onChange('nodes', (before, after) => {
      if (after && !before) this.hosts.set(after.metadata.name, hostOf(after));
      if (before && !after) this.collectPodsOf(before);
    });
    objects.onChange('pods', (_, pod) => pod && this.tend(pod));
  }

  get rebooting(): string[] {
    return [...this.hosts].filter(([, { state }]) => state === 'rebooting').map(([name]) => name);
  }

  add(name: string, { controlPlane, zone, cordoned, conduct }: NodePlan): void {
    if (conduct) this.conducts.set(name, conduct);
    const labels = { pool: 'all', [ZONE_LABEL]: zone ?? 'a', ...(controlPlane && { [CONTROL_PLANE_LABEL]: '' }) };
    const status = { nodeInfo: { bootID: `boot-${this.objects.version}` }, conditions: this.readiness(true) };
    this.objects.create('nodes', { metadata: { name, labels }, spec: cordoned ? { unschedulable: true } : {}, status });
  }

  /** The kubelet falls silent. The machine keeps its boot ID. */
  fail(name: string): void {
    const host = this.hosts.get(name);
    if (host?.state !== 'up') return;
    host.state = 'down';
    this.report(name, false);
  }

  recover(name: string): void {
    const host = this.hosts.get(name);
    if (host?.state !== 'down') return;
    host.state = 'up';
    this.report(name, true);
  }

  fixAll(): void {
    this.conducts.clear();
    for (const name of this.hosts.keys()) this.recover(name);
  }

  reboot(name: string, conduct?: Conduct): void {
    const host = this.hosts.get(name);
    if (!host || host.state === 'rebooting') return;
    host.state = 'rebooting';
    const after = (ms: number, step: () => void) => this.clock.after(ms, () => this.hosts.get(name) === host && step());
    if (conduct !== 'quick') after(TAKES_MS.notice, () => this.report(name, false));
    after(TAKES_MS.boot, () => {
      host.bootID = `boot-${this.objects.version}-${this.clock.now}`;
      host.state = 'down';
      for (const pod of this.podsOn(name).filter(isRunningJob)) this.finish(pod, 255, 'Unknown');
      if (conduct === 'hangs') return;
      if (conduct === 'quick') return this.recover(name);
      this.report(name, false);
      after(TAKES_MS.ready, () => this.recover(name));
    });
  }

  private readiness(ready: boolean): object[] {
    return [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: this.objects.timestamp }];
  }

  private podsOn(name: string): Pod[] {
    return this.objects.list('pods').filter((pod) => pod.spec?.nodeName === name);
  }

  private report(name: string, ready: boolean): void {
    const node = this.objects.get('nodes', name);
    if (!node) return;
    const conditions = isReady(node) === ready ? undefined : this.readiness(ready);
    this.objects.patch('nodes', node, { status: { conditions, nodeInfo: { bootID: this.hosts.get(name)?.bootID } } });
    for (const pod of this.podsOn(name)) {
      if (ready) this.tend(pod);
      else if (isReady(pod)) this.objects.patch('pods', pod, { status: { conditions: this.readiness(false) } });
    }
  }

  private collectPodsOf({ metadata: { name } }: Node): void {
    this.hosts.delete(name);
    for (const pod of this.podsOn(name)) this.clock.after(TAKES_MS.notice, () => this.objects.remove('pods', pod));
  }

  /** Takes the pod's next step in a while, if it then still has that step before it and its host is up. */
  private tend(pod: Pod): void {
    const step = stepOf(pod);
    const key = `${pod.metadata.uid}/${step}`;
    if (!step || this.busy.has(key)) return;
    this.busy.add(key);
    const name = pod.spec?.nodeName ?? '';
    const slowStart = step === 'start' && isReload(pod) && JOB_START_MS[this.conducts.get(name) ?? 'sound'];
    this.clock.after(slowStart || TAKES_MS[step], () => {
      this.busy.delete(key);
      const current = this.objects.current('pods', pod);
      const host = this.hosts.get(name);
      if (!current || stepOf(current) !== step || (host && host.state !== 'up')) return;
      if (step === 'stop' || (name && !host)) this.objects.remove('pods', current);
      else if (step === 'start') this.start(current, host);
      else this.finish(current, this.exitCodeOf(current));
    });
  }

  private start(pod: Pod, host: Host | undefined): void {
    const run = () => this.objects.patch('pods', pod, { status: { phase: 'Running', conditions } });
    const conditions = roleOf(pod) ? undefined : this.readiness(true);
    if (!roleOf(pod)) return run();

    // What the guard in a host pod does with its variables.
    const env = variablesOf(pod);
    if (env.BOOT_ID && env.BOOT_ID !== host?.bootID) return this.finish(pod, 0);
    if (this.clock.now >= Number(env.DEADLINE) * 1000) return this.finish(pod, 75);

    if (isReload(pod)) this.ledger.ran(pod);
    const name = pod.spec?.nodeName ?? '';
    const conduct = this.conducts.get(name);
    if (roleOf(pod) !== 'reboot' || conduct === 'fails' || conduct === 'ignores') return run();
    // A kubelet that goes down before it reports the start finds the pod waiting afterwards, and starts it again.
    if (conduct !== 'forgets') run();
    this.reboot(name, conduct);
  }

  private exitCodeOf(pod: Pod): number {
    // A hook for pod db-1, or for Instaclustr's node-1, has the conduct of node-1.
    const name = variablesOf(pod).NODE_ID?.replace('db-', 'node-') ?? '';
    const conduct = this.conducts.get(name);
    if (conduct === 'hangs' && isReload(pod)) this.clock.after(0, () => this.fail(name));
    if (conduct !== (isReload(pod) ? 'fails' : `${roleOf(pod)}HookFails`)) return 0;
    this.conducts.delete(name);
    return 1;
  }

  private finish(pod: Pod, exitCode: number, reason = exitCode === 0 ? 'Completed' : 'Error'): void {
    const containerStatuses = [{ state: { terminated: { exitCode, reason } } }];
    this.objects.patch('pods', pod, { status: { phase: exitCode === 0 ? 'Succeeded' : 'Failed', containerStatuses } });
  }
}

function hostOf(node: Node): Host {
  return { bootID: node.status?.nodeInfo?.bootID ?? '', state: isReady(node) ? 'up' : 'down' };
}

function variablesOf(pod: Pod): Record<string, string | undefined> {
  return Object.fromEntries(pod.spec?.containers[0]?.env?.map(({ name, value }) => [name, value]) ?? []);
}

function roleOf(pod: Pod): string | undefined {
  return pod.metadata.labels?.[ROLE_LABEL];
}

function isReload(pod: Pod): boolean {
  return ['reboot', 'command', 'job'].includes(roleOf(pod) ?? '');
}

function isRunningJob(pod: Pod): boolean {
  return ownerOf(pod)?.kind === 'Job' && pod.status?.phase === 'Running';
}

/** The pod of a hook that is pinned to no Node runs on one outside the simulation. */
function stepOf(pod: Pod): 'start' | 'stop' | 'command' | undefined {
  if (pod.metadata.deletionTimestamp) return 'stop';
  if (isRunningJob(pod)) return 'command';
  if (roleOf(pod)) return pod.status?.phase === 'Pending' ? 'start' : undefined;
  return pod.spec?.nodeName && !isReady(pod) ? 'start' : undefined;
}
