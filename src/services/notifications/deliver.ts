import { codeOf } from '../../util/errors.ts';
import type { Http, HttpReply } from '../http.ts';
import type { Message } from './formats.ts';

export interface DeliveryFailure {
  /** Holds nothing that the receiver or the network said, since either can repeat the address. */
  cause: string;
  /** `Refused`: the fault may lie in this message. `Gone`: the receiver asks for no more. */
  kind: 'Unavailable' | 'Refused' | 'Gone';
  retryAfterMs?: number;
}

const TIMEOUT_MS = 10_000;
const LONGEST_RETRY_AFTER_MS = 86_400_000;
/** The address that Discord hands out names no version of its API, and there Retry-After is in milliseconds. */
const UNVERSIONED_DISCORD = /^https:\/\/(\w+\.)?discord(app)?\.com\/api\/webhooks\//;

function retryAfterMs({ retryAfter = '' }: HttpReply, url: string, now: number): number | undefined {
  const unitMs = UNVERSIONED_DISCORD.test(url) ? 1 : 1000;
  const ms = /^\d+(\.\d+)?$/.test(retryAfter) ? Number(retryAfter) * unitMs : Date.parse(retryAfter) - now;
  return ms > 0 ? Math.min(ms, LONGEST_RETRY_AFTER_MS) : undefined;
}

function hint(status: number): string {
  if (status >= 300 && status < 400) return ', a redirect, which is never followed';
  if (status === 410) return '; the webhook is gone';
  return [401, 403, 404].includes(status) ? '; check the address and the key' : '';
}

/** Sends one message, once. Never throws. */
export async function deliver(
  http: Http,
  url: string,
  { headers, body }: Message,
  now: number,
): Promise<DeliveryFailure | undefined> {
  let reply: HttpReply;
  try {
    reply = await http({ method: 'POST', url: new URL(url), headers, body, timeoutMs: TIMEOUT_MS });
  } catch (error) {
    const code = codeOf(error) ?? 'not sent';
    return { kind: 'Unavailable', cause: code === 'ABORT_ERR' ? 'no reply in time' : `no reply (${code})` };
  }
  const { status } = reply;
  if (status >= 200 && status < 300) return undefined;
  const refused = [400, 413, 422].includes(status) ? 'Refused' : 'Unavailable';
  return {
    kind: status === 410 ? 'Gone' : refused,
    cause: `HTTP ${status}${hint(status)}`,
    retryAfterMs: retryAfterMs(reply, url, now),
  };
}
