import * as z from 'zod';
import { clip } from '../api/text.ts';
import type { GateReading } from '../model/facts.ts';
import { parseJson } from '../util/json.ts';
import { describeLabels, Endpoint, type EndpointOptions, failure, gateProblem } from './endpoint.ts';
import type { Http, HttpReply } from './http.ts';

export type PrometheusOptions = EndpointOptions;

const answerSchema = z.object({
  status: z.literal('success'),
  data: z.object({ resultType: z.string(), result: z.array(z.unknown()) }),
  warnings: z.array(z.string()).catch([]),
  isPartial: z.boolean().catch(false),
});
const seriesSchema = z.object({ metric: z.record(z.string(), z.string()) });
const errorSchema = z.object({ error: z.string() });

/** What the query returned, as a phrase, or undefined if it returned nothing. */
function samplesIn(reply: HttpReply, endpoint: Endpoint): string | undefined {
  const { status, body } = reply;
  if (status === 200 && body === undefined) return 'returns too many samples to read';
  const json = parseJson(body);
  const answer = status === 200 && answerSchema.safeParse(json).data;
  if (!answer) throw endpoint.unexpected('QueryFailed', reply, errorSchema.safeParse(json).data?.error);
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
  return `returns ${describeLabels(labels)}${result.length > 1 ? ` and ${result.length - 1} more` : ''}`;
}

export class Prometheus {
  private readonly endpoint: Endpoint;

  constructor(options: PrometheusOptions, http: Http) {
    this.endpoint = new Endpoint('Prometheus', options, http);
  }

  /** A query that fails is part of the reading, and closes the gate. */
  async read(queries: { name: string; query: string }[]): Promise<Pick<GateReading, 'blocking' | 'problem'>> {
    const results = await Promise.all(
      queries.map(async ({ name, query }) => {
        try {
          const samples = samplesIn(await this.ask(query), this.endpoint);
          return { blocking: samples && `${name} ${samples}` };
        } catch (error) {
          return { problem: gateProblem(`query ${name}`, error) };
        }
      }),
    );
    return {
      blocking: results.flatMap(({ blocking }) => blocking ?? []),
      problem: results.find(({ problem }) => problem)?.problem,
    };
  }

  private ask(query: string): Promise<HttpReply> {
    return this.endpoint.call({
      method: 'POST',
      path: '/api/v1/query',
      contentType: 'application/x-www-form-urlencoded',
      body: new URLSearchParams({ query, partial_response: 'false' }).toString(),
    });
  }
}
