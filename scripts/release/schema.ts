import { type Fact, factsOf } from './facts.ts';

/** The part of JSON Schema that the CRDs and the chart use. */
export interface Schema {
  [keyword: string]: unknown;
  $ref?: string;
  description?: string;
  definitions?: Record<string, Schema>;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  'x-kubernetes-validations'?: { rule: string }[];
}

export const UPPER_LIMITS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties'];
export const LOWER_LIMITS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties'];
/** Keywords that only ever refuse values, and of which no program can tell the looser of two. */
export const CONSTRAINTS = ['pattern', 'format', 'uniqueItems', 'multipleOf', 'const', 'not', 'x-kubernetes-list-type'];

/** The facts of a field and of all fields below it. */
export function schemaFacts(subject: string, field: Schema, definitions = field.definitions): Fact[] {
  const schema = field.$ref ? definitions?.[field.$ref.replace('#/definitions/', '')] : field;
  if (!schema) throw new Error(`${subject} refers to ${field.$ref}, which is not defined`);
  const { properties = {}, additionalProperties, items } = schema;
  const keywords = [...UPPER_LIMITS, ...LOWER_LIMITS, ...CONSTRAINTS];
  const own = factsOf(subject, {
    type: schema['x-kubernetes-int-or-string'] ? ['integer', 'string'] : schema.type,
    choice: schema.enum,
    // Status has no enums, so its descriptions list the values.
    value: schema.enum ? undefined : /One of: ([^.]+)\./.exec(schema.description ?? '')?.[1]?.split(', '),
    default: [schema.default],
    requires: schema.required,
    ...Object.fromEntries(keywords.map((keyword) => [keyword, schema[keyword]])),
    rule: schema['x-kubernetes-validations']?.map(({ rule }) => rule),
    refusesUnknownFields: additionalProperties === false || undefined,
    keepsUnknownFields: schema['x-kubernetes-preserve-unknown-fields'],
  });
  const children = Object.entries(properties).map(([name, child]): [string, Schema] => [`.${name}`, child]);
  if (items) children.push(['[]', items]);
  if (typeof additionalProperties === 'object') children.push(['.*', additionalProperties]);
  return [...own, ...children.flatMap(([step, child]) => schemaFacts(subject + step, child, definitions))];
}
