import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { clip } from '../api/text.ts';
import type { GateReading } from '../model/facts.ts';
import { type ErrorClass, ProblemError } from '../model/problem.ts';
import { messageOf } from '../util/errors.ts';
import { parseJson } from '../util/json.ts';
import { type Http, type HttpReply, urlUnder } from './http.ts';

export interface PrometheusOptions {
  url?: URL;
  tokenFile?: string;
  caFile?: string;
}

const TIMEOUT_MS = 10_000;
const answerSchema = z.object({
  status: z.literal('success'),
  data: z.object({ resultType: z.string(), result: z.array(z.unknown()) }),
  warnings: z.array(z.string()).catch([]),
  isPartial: z.boolean().catch(false),
});
const seriesSchema = z.object({ metric: z.record(z.string(), z.string()) });
const errorSchema = z.object({ error: z.string() });

function failure(errorClass: ErrorClass, reason: string, message: string): ProblemError {
  return new ProblemError({ class: errorClass, reason, message });
}

/** Read for each query, since both files are rotated in place. */
async function readOption(flag: string, path: string | undefined): Promise<string | undefined> {
  try {
    return path === undefined ? undefined : (await readFile(path, 'utf8')).trim();
  } catch (error) {
    throw failure('User', 'PrometheusNotConfigured', `cannot read ${flag}: ${messageOf(error)}`);
  }
}

/** What the query returned, as a phrase, or undefined if it returned nothing. */
function samplesIn({ status, body }: HttpReply): string | undefined {
  if (status === 200 && body === undefined) return 'returns too many samples to read';
  const json = parseJson(body);
  const answer = status === 200 && answerSchema.safeParse(json).data;
  if (!answer) {
    const guess = [401, 403].includes(status)
      ? 'access is refused; check the token in --prometheus-token-file'
      : "the reply is not one of Prometheus's";
    const words = errorSchema.safeParse(json).data?.error ?? guess;
    const mayPass = status === 429 || status >= 500;
    throw failure(mayPass ? 'API' : 'User', 'QueryFailed', `HTTP ${status}: ${words}`);
  }
  const { result } = answer.data;
  // Thanos and its kin warn of a store that did not answer, whose samples would have closed the gate.
  const warning = answer.warnings.find((text) => !text.startsWith('PromQL info:'));
  if (result.length === 0 && (warning !== undefined || answer.isPartial))
    throw failure(
      'API',
      'QueryFailed',
      `the answer may be incomplete: ${clip(warning ?? 'it is marked partial', 300)}`,
    );
  if (result.length === 0) return undefined;
  const labels = seriesSchema.safeParse(result[0]).data?.metric;
  if (!labels) return `returns a ${answer.data.resultType}, which is never empty`;
  const first = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  return `returns {${clip(first.join(', '), 200)}}${result.length > 1 ? ` and ${result.length - 1} more` : ''}`;
}

export class Prometheus {
  constructor(
    private readonly options: PrometheusOptions,
    private readonly http: Http,
  ) {}

  /** A query that fails is part of the reading, and closes the gate. */
  async read(queries: { name: string; query: string }[]): Promise<Pick<GateReading, 'blocking' | 'problem'>> {
    const results = await Promise.all(
      queries.map(async ({ name, query }) => {
        try {
          const samples = samplesIn(await this.ask(query));
          return { blocking: samples && `${name} ${samples}` };
        } catch (error) {
          if (!(error instanceof ProblemError)) throw error;
          const { problem } = error;
          return { problem: { ...problem, message: `query ${name}: ${problem.message}` } };
        }
      }),
    );
    return {
      blocking: results.flatMap(({ blocking }) => blocking ?? []),
      problem: results.find(({ problem }) => problem)?.problem,
    };
  }

  private async ask(query: string): Promise<HttpReply> {
    const { url, tokenFile, caFile } = this.options;
    if (!url) {
      throw failure(
        'User',
        'PrometheusNotConfigured',
        "the controller has no --prometheus-url; set the chart's prometheus.url",
      );
    }
    const token = await readOption('--prometheus-token-file', tokenFile);
    const ca = await readOption('--prometheus-ca-file', caFile);
    const headers = {
      'content-type': 'application/x-www-form-urlencoded',
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const body = new URLSearchParams({ query, partial_response: 'false' }).toString();
    try {
      return await this.http({
        method: 'POST',
        url: urlUnder(url, '/api/v1/query'),
        headers,
        body,
        ca,
        timeoutMs: TIMEOUT_MS,
      });
    } catch (error) {
      throw failure('API', 'PrometheusUnreachable', `cannot reach Prometheus: ${messageOf(error)}`);
    }
  }
}
