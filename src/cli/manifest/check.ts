// Judges a spec with no API server, by the schema and the CEL rules from which the CRD is made.
import { evaluate } from '@marcbachmann/cel-js';
import type * as z from 'zod';
import { resourceSchema, type SchemaNode } from '../../api/crd.ts';
import type { Rule } from '../../api/fields.ts';
import { NODE_RELOAD } from '../../api/nodereload/kind.ts';
import { type Spec, specSchema } from '../../api/nodereload/spec.ts';
import { listSome } from '../../api/text.ts';
import { specFault } from '../../machines/run/spec-faults.ts';
import { isObject } from './documents.ts';

interface Place {
  path: string;
  value: unknown;
  /** Absent for a field that the schema does not have. */
  schema?: SchemaNode;
  siblings?: string[];
}

function* placesIn(place: Place): Generator<Place> {
  yield place;
  const { path, value, schema: { items, properties } = {} } = place;
  if (items && Array.isArray(value)) {
    for (const [index, item] of (value as unknown[]).entries()) {
      yield* placesIn({ path: `${path}[${index}]`, value: item, schema: items });
    }
  } else if (properties && isObject(value)) {
    const siblings = Object.keys(properties);
    if (siblings.length === 0) return;
    for (const [field, child] of Object.entries(value)) {
      const schema = siblings.includes(field) ? properties[field] : undefined;
      yield* placesIn({ path: `${path}.${field}`, value: child, schema, siblings });
    }
  }
}

function unknownField({ path, schema, siblings = [] }: Place): string[] {
  if (schema) return [];
  const meant = siblings.find((field) => path.toLowerCase().endsWith(`.${field.toLowerCase()}`));
  return [`unknown field "${path}"${meant ? ` (it is spelled ${meant})` : ''}`];
}

/** Rules on single values are also in the zod schema, and rules on edits do not apply to a new run. */
function brokenRules({ path, value, schema }: Place): string[] {
  if (typeof value !== 'object') return [];
  return ((schema?.['x-kubernetes-validations'] ?? []) as Rule[])
    .filter(({ rule }) => !rule.includes('oldSelf') && evaluate(rule, { self: value }) !== true)
    .map(({ message }) => `${path}: ${message}`);
}

function describeIssue({ path, message }: z.core.$ZodIssue): string {
  return `spec${path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`)).join('')}: ${message}`;
}

/** The API server takes a field with no value for an absent one. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const fields = Object.entries(value).filter(([, child]) => child !== null);
  return Object.fromEntries(fields.map(([field, child]) => [field, withoutNulls(child)]));
}

function refuse(faults: string[]): void {
  if (faults.length > 0) throw new Error(listSome(faults, 5));
}

/** The spec with its defaults, or an error that names what the API server or the controller would refuse. */
export function checkSpec(written: unknown): Spec {
  const value = withoutNulls(written);
  const places = [...placesIn({ path: 'spec', value, schema: resourceSchema(NODE_RELOAD).properties?.spec })];
  refuse(places.flatMap(unknownField));
  const { data: spec, error } = specSchema.safeParse(value);
  if (!spec) throw new Error(listSome(error.issues.map(describeIssue), 5));
  refuse(places.flatMap(brokenRules));
  const fault = specFault(spec);
  if (fault) throw new Error(fault);
  return spec;
}
