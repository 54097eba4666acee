import type { Http } from '../../services/http.ts';
import type { Clock } from '../../util/clock.ts';
import { RateLimiter } from '../../util/rate-limiter.ts';

/** Makes each request wait for its rate limit, and then pass the fence, which throws if this process may not act. */
export function fencedHttp(send: Http, clock: Clock, fence: () => void): Http {
  const limiters = new Map<string, RateLimiter>();
  return async (request) => {
    if (request.rateLimit) {
      const { key, perSecond } = request.rateLimit;
      const limiter = limiters.get(key) ?? new RateLimiter(perSecond, 1, clock);
      limiters.set(key, limiter);
      await limiter.take();
    }
    fence();
    return send(request);
  };
}
