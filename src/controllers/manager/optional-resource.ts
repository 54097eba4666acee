import { hasCode, KubeError } from '../../kube/client/errors.ts';
import type { Resource } from '../../kube/client/resources.ts';
import type { KubeRequest, Transport } from '../../kube/client/transport.ts';
import { type Clock, monotonicClock, sleep } from '../../util/clock.ts';

const POLL_MS = 5000;
const EMPTY_LIST = { items: [], metadata: { resourceVersion: '0' } };

/** What makes a reflector list again. */
const expired = (): KubeError => new KubeError(410, 'the CRD was installed or removed');

/** A reflector's transport for a resource whose CRD may be missing. While it is, the resource lists as empty. */
export class OptionalResource implements Transport {
  private missing = false;

  constructor(
    private readonly transport: Transport,
    private readonly resource: Resource,
    private readonly clock: Clock = monotonicClock,
  ) {}

  async request(request: KubeRequest): Promise<unknown> {
    this.missing = false;
    try {
      return await this.transport.request(request);
    } catch (error) {
      await this.throwUnlessMissing(error);
      this.missing = true;
      return EMPTY_LIST;
    }
  }

  async stream(request: KubeRequest, signal: AbortSignal): Promise<AsyncIterable<unknown>> {
    if (this.missing) {
      if (await this.isServed()) throw expired();
      return this.silence(Math.min(POLL_MS, Number(request.query?.timeoutSeconds) * 1000), signal);
    }
    // The CRD came between two lists, and a watch from the empty one would not show when it has caught up.
    if (request.query?.resourceVersion === EMPTY_LIST.metadata.resourceVersion) throw expired();
    try {
      return await this.transport.stream(request, signal);
    } catch (error) {
      await this.throwUnlessMissing(error);
      throw expired();
    }
  }

  /** A watch with no events, after which the reflector opens the next. */
  private async *silence(ms: number, signal: AbortSignal): AsyncIterable<unknown> {
    await sleep(this.clock, ms, signal);
    yield* [];
  }

  /** Authorization comes before routing, so an account without a role for a missing resource is told 403. */
  private async throwUnlessMissing(error: unknown): Promise<void> {
    if (!hasCode(error, 403, 404) || (await this.isServed())) throw error;
  }

  /** The group also holds a CRD that is required, so a 404 here is a failure like any other. */
  private async isServed(): Promise<boolean> {
    const { apiVersion, plural } = this.resource;
    const discovery = await this.transport.request({ method: 'GET', path: `/apis/${apiVersion}` });
    const { resources } = Object(discovery) as { resources?: { name: string }[] };
    if (!Array.isArray(resources)) throw new KubeError(0, `the discovery of ${apiVersion} lists no resources`);
    return resources.some(({ name }) => name === plural);
  }
}
