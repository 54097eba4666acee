import { resourceSchema, type SchemaNode } from '../../src/api/crd.ts';
import { NODE_RELOAD } from '../../src/api/nodereload/kind.ts';
import { withSections } from './sections.ts';

function typeOf(node: SchemaNode): string {
  if (node['x-kubernetes-int-or-string']) return 'number or %';
  if (Array.isArray(node.enum)) return node.enum.map((value) => `\`${String(value)}\``).join(', ');
  if (node.properties?.matchLabels) return 'label selector';
  if (node.properties?.spec) return 'pod template';
  return node.items ? `list of ${typeOf(node.items)}` : (node.type ?? '');
}

/** A field that several lists share is given once, under the first. */
function rows(node: SchemaNode, prefix: string, told: Set<string>): string[] {
  return Object.entries((node.items ?? node).properties ?? {}).flatMap(([name, field]) => {
    const identity = `${name} ${field.description}`;
    if (node.items && told.has(identity)) return [];
    told.add(identity);
    const path = `${prefix}${name}${field.items ? '[]' : ''}`;
    const preset =
      field.default === undefined ? '' : ` Default: \`${JSON.stringify(field.default).replaceAll('"', '')}\`.`;
    const row = `| \`${path}\` | ${typeOf(field)} | ${field.description}${preset} |`;
    return ['label selector', 'pod template'].includes(typeOf(field)) ? [row] : [row, ...rows(field, `${path}.`, told)];
  });
}

function table(node: SchemaNode = {}): string {
  return ['| Field | Type | Meaning |', '|---|---|---|', ...rows(node, '', new Set())].join('\n');
}

export function resourceReferenceFiles(): Record<string, string> {
  const { spec, status } = resourceSchema(NODE_RELOAD).properties ?? {};
  return withSections('docs/reference/nodereload.md', { spec: table(spec), status: table(status) });
}
