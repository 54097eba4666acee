import type { Transport } from '../../kube/client/transport.ts';
import type { Clock } from '../../util/clock.ts';

export type Supervise = <T>(what: string, work: () => Promise<T>) => Promise<T>;

/**
 * Finds work that will never end, which only a restart can fix. A slow or absent server is not that, and work may
 * queue behind other work's requests. So work ages only while the process waits for no server at all.
 */
export class Watchdog {
  /** Oldest first, each with the idle time at which it began. */
  private readonly running = new Set<{ what: string; since: number }>();
  private waits = 0;
  private idleSince: number;
  private earlierIdleMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly limitMs: number,
  ) {
    this.idleSince = clock.now();
  }

  readonly supervise: Supervise = async (what, work) => {
    const entry = { what, since: this.idleMs() };
    this.running.add(entry);
    try {
      return await work();
    } finally {
      this.running.delete(entry);
    }
  };

  /** Marks a wait for a server. It must end by itself, as a request does at its deadline. */
  readonly waitingFor = async <T>(wait: Promise<T>): Promise<T> => {
    this.earlierIdleMs = this.idleMs();
    this.waits++;
    try {
      return await wait;
    } finally {
      this.waits--;
      this.idleSince = this.clock.now();
    }
  };

  /** A watch is always open, and no work waits for it, so it does not count as a wait. */
  watching(transport: Transport): Transport {
    return {
      request: (request) => this.waitingFor(transport.request(request)),
      stream: (request, signal) => transport.stream(request, signal),
    };
  }

  /** What is stuck, if anything is. */
  stuck(): string | undefined {
    const [oldest] = this.running;
    if (!oldest) return undefined;
    const ageMs = this.idleMs() - oldest.since;
    if (ageMs <= this.limitMs) return undefined;
    return `${oldest.what} has not ended after ${Math.floor(ageMs / 1000)}s, and waits for no server`;
  }

  private idleMs(): number {
    return this.earlierIdleMs + (this.waits === 0 ? this.clock.now() - this.idleSince : 0);
  }
}
