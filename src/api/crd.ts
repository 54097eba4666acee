import * as z from 'zod';
import { GROUP, NODE_RELOADS, VERSION } from './constants.ts';
import { specSchema } from './nodereload/spec.ts';
import { statusSchema } from './nodereload/status.ts';

export interface SchemaNode {
  type?: string;
  description?: string;
  properties?: Record<string, SchemaNode>;
  items?: SchemaNode;
  [keyword: string]: unknown;
}

/** Kubernetes takes only structural schemas, a subset of OpenAPI. */
function makeStructural(node: Record<string, unknown>): void {
  delete node.propertyNames;
  delete node.anyOf;
  if (node.properties) delete node.additionalProperties;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
}

/** The controller judges a status, not the API server: it must be able to add a stall notice to any. */
function describeOnly(node: Record<string, unknown>): void {
  makeStructural(node);
  if (Array.isArray(node.enum)) node.description = `${String(node.description)} One of: ${node.enum.join(', ')}.`;
  delete node.enum;
  delete node.required;
  delete node.minLength;
}

function toOpenAPI(schema: z.ZodType, adjust: (node: Record<string, unknown>) => void): SchemaNode {
  const plain = JSON.stringify(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }));
  const root = JSON.parse(plain) as SchemaNode;
  const visit = (node: SchemaNode): void => {
    adjust(node);
    Object.values(node.properties ?? {}).forEach(visit);
    if (node.items) visit(node.items);
  };
  visit(root);
  return root;
}

export function resourceSchema(): SchemaNode {
  return {
    type: 'object',
    description: 'One run through a queue of nodes, which reloads each of them safely and exactly once.',
    required: ['spec'],
    properties: {
      apiVersion: { type: 'string', description: 'The version of this schema.' },
      kind: { type: 'string', description: 'NodeReload.' },
      metadata: { type: 'object' },
      spec: toOpenAPI(specSchema, makeStructural),
      // Without the default, Flux and Helm would take a run that the controller has not seen yet for a finished one.
      status: { ...toOpenAPI(statusSchema, describeOnly), default: { observedGeneration: -1 } },
    },
  };
}

export function customResourceDefinition(): { metadata: { name: string } } & Record<string, unknown> {
  const { kind, plural } = NODE_RELOADS;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames: ['nr'] },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            { name: 'Action', type: 'string', jsonPath: '.spec.action' },
            { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
            { name: 'Progress', type: 'string', jsonPath: '.status.progress' },
            { name: 'Node', type: 'string', jsonPath: '.status.nodeInProgress.nodeID' },
            { name: 'Failed', type: 'integer', jsonPath: '.status.failedCount' },
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
            { name: 'Message', type: 'string', jsonPath: '.status.message', priority: 1 },
          ],
          schema: { openAPIV3Schema: resourceSchema() },
        },
      ],
    },
  };
}
