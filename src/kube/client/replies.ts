import type { IncomingMessage } from 'node:http';
import { errorFromStatus, KubeError, truncate } from './errors.ts';
import { splitLines } from './lines.ts';

const LONGEST_ERROR_BYTES = 1024 * 1024;
const LONGEST_REPLY_BYTES = 256 * 1024 * 1024;

export async function readJson(reply: IncomingMessage, longestBytes = LONGEST_REPLY_BYTES): Promise<unknown> {
  const text = await readText(reply, longestBytes);
  return text === '' && reply.statusCode === 204 ? undefined : parseReply(text);
}

export async function* readJsonLines(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator {
  for await (const line of splitLines(chunks)) if (line.trim()) yield parseReply(line);
}

export async function readError(reply: IncomingMessage): Promise<KubeError> {
  const code = reply.statusCode ?? 0;
  const text = await readText(reply, LONGEST_ERROR_BYTES);
  const excerpt = truncate(text.replace(/[\s\p{Cc}]+/gu, ' ').trim(), 200);
  const message = `the API server answered ${code}${excerpt ? `: ${excerpt}` : ''}`;
  const fallback = { code, message, retryAfterMs: retryAfterMs(reply.headers['retry-after']) };
  try {
    return errorFromStatus({ ...(JSON.parse(text) as object), code }, fallback);
  } catch {
    return errorFromStatus(undefined, fallback);
  }
}

async function readText(reply: AsyncIterable<Buffer>, longestBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of reply) {
    length += chunk.length;
    if (length > longestBytes)
      throw new KubeError(0, `the API server's reply is longer than ${longestBytes} bytes`, { reason: 'ReplyTooLong' });
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, length).toString();
}

function parseReply(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may be a Secret.
    throw new KubeError(0, "the API server's reply is not JSON");
  }
}

/** The header holds seconds or a date. */
function retryAfterMs(header = ''): number | undefined {
  const delayMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isFinite(delayMs) ? Math.max(0, delayMs) : undefined;
}
