import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { eventually } from '../../sandbox/index.ts';

/** This end of the serial line to `test-shell` in the guest. It outlasts the guest's reboots. */
export class GuestShell {
  /** The ID of each boot so far, as the guest's kernel gave it. */
  readonly boots: string[] = [];
  private readonly socket: Socket;
  private readonly replies = new Map<string, { code: string; output: string }>();

  private constructor(socket: Socket) {
    this.socket = socket;
    createInterface({ input: socket })
      .on('line', (line) => this.receive(line))
      .on('error', () => socket.destroy());
  }

  static async connect(path: string): Promise<GuestShell> {
    const socket = connect(path);
    await once(socket, 'connect');
    return new GuestShell(socket);
  }

  /** Runs a script as root in the guest, and gives its output. It fails if the script does. */
  async run(script: string, timeoutMs = 180_000): Promise<string> {
    const id = randomUUID();
    this.socket.write(`${id} ${Buffer.from(script).toString('base64')}\n`);
    const what = `the guest to run: ${script}`;
    const { code, output } = await eventually(() => this.replies.get(id) ?? false, { what, timeoutMs });
    if (code !== '0') throw new Error(`Exit code ${code} in the guest, from: ${script}\n${output}`);
    return output;
  }

  private receive(line: string): void {
    const [first = '', second = '', third = ''] = line.split(' ');
    if (first === 'booted') this.boots.push(second);
    else this.replies.set(first, { code: second, output: Buffer.from(third, 'base64').toString() });
  }
}
