import * as z from 'zod';
import { MAX_NODES } from './constants.ts';
import { DURATION_PATTERN, LONGEST_DURATION_HOURS, parseDuration } from './duration.ts';

export interface Rule {
  rule: string;
  message: string;
  fieldPath?: string;
}

/** Schema metadata for CEL rules, which the API server enforces. */
export function rules(...list: Rule[]): { 'x-kubernetes-validations': Rule[] } {
  return { 'x-kubernetes-validations': list };
}

/** Not `pattern`, whose refusal quotes the expression. It must keep to what both JavaScript and RE2 understand. */
export function matching(description: string, maxLength: number, pattern: string, message: string): z.ZodString {
  const expression = new RegExp(pattern);
  return z
    .string()
    .max(maxLength)
    .refine((text) => expression.test(text), message)
    .meta({ description, ...rules({ rule: `self.matches('${pattern}')`, message }) });
}

export function duration(description: string, { mayBeZero = false } = {}): z.ZodString {
  const message = `must be a duration such as 90s, 10m or 1h30m, ${mayBeZero ? '' : 'above zero and '}at most ${LONGEST_DURATION_HOURS}h`;
  const least = mayBeZero ? '' : ` && duration(self) >= duration('1ms')`;
  const rule = `self.matches('${DURATION_PATTERN}') && duration(self) <= duration('${LONGEST_DURATION_HOURS}h')${least}`;
  return z
    .string()
    .max(32)
    .refine((text) => (parseDuration(text) ?? -1) >= (mayBeZero ? 0 : 1), message)
    .meta({ description, ...rules({ rule, message }) });
}

export type Amount = number | string;

/** A number of nodes, or a percentage of the plan. */
export function amount(description: string, least: 0 | 1): z.ZodType<Amount, Amount> {
  const message = `must be a whole number from ${least}, without quotes, or a percentage from ${least}% to 100%`;
  const percentages = Array.from({ length: 101 - least }, (_, index) => `${index + least}%`);
  // The pattern below is exact, but has no message. As a rule it would pass CEL's cost limit, so this one comes close.
  const percentage = `self == '100%' || (self.endsWith('%') && self.size() <= 3${least === 0 ? '' : " && self != '0%'"})`;
  const rule = `type(self) == int ? self >= ${least} : ${percentage}`;
  return z
    .union([z.number(), z.string()], message)
    .refine(
      (value) => (typeof value === 'number' ? Number.isInteger(value) && value >= least : percentages.includes(value)),
      message,
    )
    .meta({
      description,
      'x-kubernetes-int-or-string': true,
      pattern: `^(${least === 0 ? '0|' : ''}[1-9][0-9]?|100)%$`,
      ...rules({ rule, message }),
    });
}

export function command(description: string): z.ZodArray<z.ZodString> {
  return z
    .array(z.string().max(16_384))
    .max(256)
    .meta({
      description,
      ...rules({
        rule: "size(self) > 0 && self[0] != ''",
        message: 'must start with the program to run, such as [systemctl, reboot]',
      }),
    });
}

/** Not `z.record`, which drops the key `__proto__`, and would so turn a selector into one that matches everything. */
export function labelMap(description: string): z.ZodType<Record<string, string>, Record<string, string>> {
  const isValue = (value: unknown): boolean => typeof value === 'string' && value.length <= 63;
  return z
    .custom<Record<string, string>>(
      (map) => typeof map === 'object' && map !== null && !Array.isArray(map) && Object.values(map).every(isValue),
      'must be a map of strings of at most 63 characters',
    )
    .meta({ description, type: 'object', additionalProperties: { type: 'string', maxLength: 63 } });
}

const requirement = z
  .object({
    key: z.string().max(317).describe('The label key.'),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How the key relates to the values.'),
    values: z.array(z.string().max(63)).max(MAX_NODES).optional().describe('Needed for In and NotIn only.'),
  })
  .meta(
    rules({
      rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
      message: 'give values for the operators In and NotIn, and none for Exists and DoesNotExist',
    }),
  );

const labelSelector = z.object({
  matchLabels: labelMap('Labels that must all have these values.').optional(),
  matchExpressions: z.array(requirement).max(32).optional().describe('Requirements that must all hold.'),
});

export function selector(description: string): typeof labelSelector {
  return labelSelector.meta({
    description,
    ...rules({
      rule: '(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)',
      message: 'an empty selector would match everything; add a term under matchLabels or matchExpressions',
    }),
  });
}

const strings = z.record(z.string(), z.string());

export const podTemplate = z.object({
  metadata: z
    .object({
      labels: strings.optional().describe('Labels of the pod.'),
      annotations: strings.optional().describe('Annotations of the pod.'),
    })
    .optional()
    .describe('Labels and annotations of the pod.'),
  spec: z.looseObject({}).meta({
    description:
      'A pod spec: see `kubectl explain pod.spec`. The controller sets restartPolicy, and adds NODE_ID to every container.',
    'x-kubernetes-preserve-unknown-fields': true,
  }),
});
export type PodTemplate = z.infer<typeof podTemplate>;
