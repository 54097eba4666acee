import { join } from 'node:path';
import { Daemon, eventually, exec, freePort, pathOf, tempDir, type Json, type Sandbox } from '../../sandbox/index.ts';
import { Hopeless, messageOf } from '../../sandbox/wait.ts';
import { debianRoot } from './debian.ts';
import { API_ADDRESS, kubeletConfig, writeDisk } from './disk.ts';
import { GuestShell } from './shell.ts';

/** The API server takes the name for the kubelet's address, so it finds the port that QEMU forwards. */
export const NODE_NAME = '127.0.0.1';
/** Emulation on a busy machine is slow. */
export const PATIENT = { timeoutMs: 600_000 };

const MACHINE = ['-accel', 'tcg', '-machine', 'q35', '-cpu', 'qemu64', '-smp', '1', '-m', '1536'];
const KERNEL_ARGS = [
  'root=/dev/vda rw console=ttyS0 loglevel=4 apparmor=0 fsck.mode=skip',
  // For speed. With addresses that do not change, QEMU translates each program once, not at each start.
  'norandmaps mitigations=off init_on_alloc=0 transparent_hugepage=never nowatchdog audit=0 tsc=reliable',
].join(' ');

/** A Debian machine in QEMU, with systemd, containerd and a kubelet. It can reach the API server and nothing else. */
export class Guest {
  private readonly sandbox: Sandbox;
  private readonly temp = tempDir();
  private qemu?: Daemon;
  private shell?: GuestShell;
  private kubeletPort = 0;

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
  }

  /** The ID of each boot so far, from the guest's kernel and not from its kubelet. */
  get boots(): string[] {
    return [...(this.shell?.boots ?? [])];
  }

  /** A named pipe that takes commands for QEMU's monitor. */
  get monitor(): string {
    return this.path('monitor.in');
  }

  async start(): Promise<void> {
    const debian = await debianRoot();
    this.kubeletPort = await freePort();
    const connection = this.sandbox.plane.connectionOf('kubelet');
    await writeDisk(this.path('disk'), { debian, connection, kubeletPort: this.kubeletPort });
    await exec('mkfifo', [this.monitor, this.path('monitor.out')]);
    this.qemu = new Daemon('qemu-system-x86_64', this.qemuArgs(debian));
    await this.qemu.waitUntil(async () => (this.shell = await GuestShell.connect(this.path('shell'))));
    await this.waitUntilReady();
  }

  async stop(): Promise<void> {
    await this.qemu?.kill();
    this.temp.remove();
  }

  /** Runs a script as root in the guest, and gives its output. */
  sh(script: string): Promise<string> {
    return this.shell!.run(script);
  }

  node(): Promise<Json> {
    return this.sandbox.api.get(pathOf('nodes', '', NODE_NAME));
  }

  /** Whether the Node is Ready with the current boot's ID. */
  async isReady(): Promise<boolean> {
    const { conditions, nodeInfo } = (await this.node()).status;
    const isReady = conditions.some(({ type, status }: Json) => type === 'Ready' && status === 'True');
    return isReady && nodeInfo.bootID === this.boots.at(-1);
  }

  async waitUntilReady(): Promise<void> {
    await this.waitFor('the guest to be Ready', () => this.isReady());
  }

  /** Restarts the kubelet with more settings. */
  async configureKubelet(settings: object): Promise<void> {
    const config = JSON.stringify({ ...kubeletConfig(this.kubeletPort), ...settings });
    await this.sh(`cat >/etc/kubelet.json <<'END'\n${config}\nEND\nsystemctl restart kubelet`);
  }

  /** Like `eventually`, and a failure shows the end of the guest's console and journal. */
  async waitFor(what: string, check: () => Json): Promise<Json> {
    const whileOn = (): Json => {
      if (!this.qemu?.running) throw new Hopeless('QEMU has ended');
      return check();
    };
    try {
      return await eventually(whileOn, { what, ...PATIENT });
    } catch (error) {
      const journal = await this.shell?.run('journalctl --lines=30', 30_000).catch(messageOf);
      const report = [messageOf(error), `The guest's console:\n${this.qemu?.tail()}`, `Its journal:\n${journal}`];
      throw new Error(report.join('\n\n'), { cause: error });
    }
  }

  private qemuArgs(debian: string): string[] {
    const network = [
      'user,id=net,restrict=on,net=10.96.0.0/24',
      // A forwarder for each connection. With a plain address, QEMU would make one connection and share it.
      `guestfwd=tcp:${API_ADDRESS}:443-cmd:busybox nc 127.0.0.1 ${new URL(this.sandbox.plane.url).port}`,
      `hostfwd=tcp:127.0.0.1:${this.kubeletPort}-10.96.0.15:${this.kubeletPort}`,
    ];
    return [
      MACHINE,
      ['-nodefaults', '-no-user-config', '-display', 'none'],
      ['-kernel', join(debian, 'vmlinuz'), '-initrd', join(debian, 'initrd.img'), '-append', KERNEL_ARGS],
      ['-drive', `file=${this.path('disk')},format=raw,if=virtio,cache=unsafe`],
      ['-netdev', network.join(), '-device', 'virtio-net-pci,netdev=net,romfile='],
      ['-device', 'virtio-rng-pci'],
      // The guest starts only once the shell is connected, so that no boot goes uncounted.
      ['-serial', 'stdio', '-serial', `unix:${this.path('shell')},server=on,wait=on`],
      ['-monitor', `pipe:${this.path('monitor')}`],
    ].flat();
  }

  private path(name: string): string {
    return join(this.temp.path, name);
  }
}
