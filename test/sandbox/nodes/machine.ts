import { randomUUID } from 'node:crypto';
import { pathOf, type Json } from '../plane/api.ts';
import { timestamp, type Background } from './background.ts';
import { HEALTHY, type Behaviour, type ContainerExit } from './behaviour.ts';
import { Ledger, type PodRun, type Reboot, type State } from './ledger.ts';
import { SimulatedPod } from './pod.ts';

export interface NodeOptions extends Partial<Behaviour> {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  taints?: Json[];
  controlPlane?: boolean;
  bootID?: string;
  /** Merged over the Node's first status. */
  status?: Json;
}

const READY_CONDITIONS = {
  True: { reason: 'KubeletReady', message: 'kubelet is posting ready status' },
  False: { reason: 'KubeletNotReady', message: 'container runtime is down' },
  Unknown: { reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' },
};
type Readiness = keyof typeof READY_CONDITIONS;

/** A simulated machine with its kubelet. It executes nothing: it reports what would have happened. */
export class Machine {
  readonly name: string;
  /** The API path of its Node. */
  readonly path: string;
  readonly ledger: Ledger;
  behaviour: Behaviour;
  bootID: string;
  isUp = true;
  isRegistered = false;
  private readonly background: Background;
  private readonly manifest: Json;
  private readonly pods = new Map<string, SimulatedPod>();
  private readonly states = new Set<State>();
  private readiness: Readiness = 'True';
  private readinessSince = timestamp();
  private currentReboot?: Reboot;
  private lastRebootPod?: SimulatedPod;
  private writes: Promise<unknown> = Promise.resolve();

  constructor(name: string, options: NodeOptions, background: Background) {
    const { labels, annotations, taints, controlPlane, bootID, status, ...behaviour } = options;
    this.name = name;
    this.path = pathOf('nodes', '', name);
    this.background = background;
    this.ledger = new Ledger(background.entries, (node) => node === name);
    this.behaviour = { ...HEALTHY, ...behaviour };
    this.bootID = bootID ?? randomUUID();
    const resources = { cpu: '64', memory: '256Gi', pods: '250' };
    const ownLabels = {
      // A label's value is shorter than the longest name.
      'kubernetes.io/hostname': name.slice(-63).replace(/^[.-]+/, ''),
      'kubernetes.io/os': 'linux',
      ...(controlPlane && { 'node-role.kubernetes.io/control-plane': '' }),
    };
    this.manifest = {
      metadata: { name, annotations, labels: { ...ownLabels, ...labels } },
      spec: { taints },
      status: { capacity: resources, allocatable: resources, ...status },
    };
  }

  get reboots(): Reboot[] {
    return this.ledger.reboots;
  }

  /** The names of the unfinished workload pods on it, sorted. */
  get workloadPods(): string[] {
    const pods = [...this.pods.values()].filter((pod) => !pod.role && pod.phase !== 'ended');
    return pods.map((pod) => pod.name).toSorted();
  }

  /** As last seen through the watch, which can lag a moment: `node()` reads the truth. */
  is(state: State): boolean {
    return this.states.has(state);
  }

  node(): Promise<Json> {
    return this.background.api.get(this.path);
  }

  async isCordoned(): Promise<boolean> {
    return (await this.node()).spec.unschedulable === true;
  }

  /** Changes its behaviour, for the pods already on it too. */
  set(behaviour: Partial<Behaviour>): this {
    this.behaviour = { ...this.behaviour, ...behaviour };
    for (const pod of this.pods.values()) pod.sync();
    return this;
  }

  /** Lets go of the pods that `holdPending` and `holdRunning` hold. */
  release(): void {
    this.set({ holdPending: [], holdRunning: [] });
  }

  /** Sets whether the Node is Ready. One that is not still runs pods, and is Ready again after a reboot. */
  setReady(ready: boolean): Promise<void> {
    return this.report(ready ? 'True' : 'False');
  }

  /** Posts the status again with a new heartbeat time. */
  heartbeat(): Promise<void> {
    return this.report(this.readiness);
  }

  /** Settles once the machine is down. It comes back as its behaviour says. */
  async reboot(by: Reboot['by'] = 'hand'): Promise<void> {
    if (!this.isUp) return;
    this.setUp(false);
    const reboot: Reboot = { node: this.name, at: Date.now(), by, cordoned: false, pods: this.workloadPods };
    this.currentReboot = reboot;
    // A live read, because the watch of Nodes may lag the watch of pods.
    reboot.cordoned = (await this.background.persist(() => this.isCordoned())) ?? false;
    this.background.entries.reboots.push(reboot);
    const due = reboot.at + this.behaviour.rebootMs;
    if (!this.behaviour.neverNotReady) await this.reportLost();
    this.background.after(Math.max(0, due - Date.now()), () => {
      if (this.currentReboot === reboot && !this.behaviour.neverReturns) void this.boot();
    });
  }

  /** Boots a machine that is down, with a new boot ID. */
  async revive(): Promise<void> {
    this.set({ neverReturns: false });
    if (!this.isUp) await this.boot();
  }

  /** Starts the latest reboot pod's container again, as a kubelet may. If the guard lets it, the machine reboots. */
  async replayRebootPod(): Promise<PodRun['outcome']> {
    if (!this.lastRebootPod) throw new Error(`No reboot pod has been on ${this.name}`);
    const { outcome } = this.lastRebootPod.start();
    if (outcome === 'ran') await this.reboot('pod');
    return outcome;
  }

  /** Ends a pod. Workload pods, those of other people's Jobs included, end in no other way. */
  async endPod(name: string, exit: ContainerExit = { exitCode: 0 }): Promise<void> {
    const pod = [...this.pods.values()].find((candidate) => candidate.name === name);
    if (!pod) throw new Error(`No pod ${name} is on ${this.name}`);
    await pod.end(exit);
  }

  /** Creates its Node. After `remove()`, that gives the same name a new UID. */
  async register(): Promise<void> {
    const own = this.status();
    const given = this.manifest.status;
    const status = { ...given, ...own, nodeInfo: { ...given.nodeInfo, ...own.nodeInfo } };
    await this.background.api.create(pathOf('nodes'), { ...this.manifest, status });
    this.isRegistered = true;
    this.set({});
  }

  /** Deletes its Node. */
  async remove(): Promise<void> {
    await this.background.api.delete(this.path);
    this.isRegistered = false;
  }

  /** For the kubelet's watch: the Node changed, or is gone. */
  observeNode(node: Json): void {
    const cordoned = node?.spec.unschedulable === true;
    const held = node?.metadata.annotations?.['nodereload.io/held-by'] !== undefined;
    const notReady = node?.status.conditions.some((c: Json) => c.type === 'Ready' && c.status !== 'True') === true;
    this.record('held', held);
    this.record('cordoned', cordoned);
    this.record('notReady', notReady);
    this.record('unavailable', held || cordoned || notReady);
    if (this.isRegistered === (node !== undefined)) return;
    this.isRegistered = node !== undefined;
    this.set({});
  }

  /** For the kubelet's watch. */
  observePod(object: Json): void {
    const pod = this.pods.get(object.metadata.uid) ?? new SimulatedPod(object, this, this.background);
    if (pod.role === 'reboot' && !this.pods.has(object.metadata.uid)) this.lastRebootPod = pod;
    this.pods.set(object.metadata.uid, pod);
    pod.observe(object);
  }

  /** For the kubelet's watch. */
  forgetPod(uid: string): void {
    this.pods.get(uid)?.forget();
    this.pods.delete(uid);
  }

  private async boot(): Promise<void> {
    if (this.currentReboot) this.currentReboot.backAt = Date.now();
    this.currentReboot = undefined;
    this.bootID = randomUUID();
    this.setUp(true);
    const reported = this.report(this.behaviour.bootsNotReady ? 'False' : 'True');
    for (const pod of this.pods.values()) pod.onBoot();
    this.set({});
    await reported;
  }

  private setUp(isUp: boolean): void {
    this.isUp = isUp;
    this.record('down', !isUp);
  }

  private record(state: State, on: boolean): void {
    if (this.states.has(state) === on) return;
    if (on) this.states.add(state);
    else this.states.delete(state);
    this.background.entries.changes.push({ node: this.name, at: Date.now(), state, on });
  }

  /** Does the node lifecycle controller's part, without its wait. */
  private async reportLost(): Promise<void> {
    if (this.isUp) return;
    for (const pod of this.pods.values()) pod.onNodeLost();
    await this.report('Unknown');
  }

  private async report(readiness: Readiness): Promise<void> {
    if (readiness !== this.readiness) this.readinessSince = timestamp();
    this.readiness = readiness;
    const patch = { status: this.status() };
    const request = (): Promise<unknown> => this.background.api.patch(`${this.path}/status`, patch, 'strategic');
    this.writes = this.writes.then(() => this.background.persist(request));
    await this.writes;
  }

  private status(): Json {
    const times = { lastHeartbeatTime: timestamp(), lastTransitionTime: this.readinessSince };
    return {
      conditions: [{ type: 'Ready', status: this.readiness, ...READY_CONDITIONS[this.readiness], ...times }],
      nodeInfo: { bootID: this.bootID, operatingSystem: 'linux' },
    };
  }
}
