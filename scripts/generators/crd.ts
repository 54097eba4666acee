import { stringify } from 'yaml';
import { customResourceDefinition, type Kind } from '../../src/api/crd.ts';
import { NODE_RELOAD } from '../../src/api/nodereload/kind.ts';
import { POLICY } from '../../src/api/policy/kind.ts';
import { SCHEDULE } from '../../src/api/schedule/kind.ts';

const HEADER = '# Generated from src/api by `npm run generate`. Do not edit.\n';

// The API server reads YAML 1.1, where more bare words are booleans and numbers than in 1.2.
const toYaml = (value: unknown): string =>
  stringify(value, { lineWidth: 0, version: '1.1', aliasDuplicateObjects: false });

const KINDS: Kind[] = [NODE_RELOAD, SCHEDULE, POLICY];

export function crdFiles(): Record<string, string> {
  const crds = KINDS.map(customResourceDefinition);
  // A template, unlike a chart's crds/ folder, is upgraded. The policy keeps it, and every object, on uninstall.
  const annotations = { 'helm.sh/resource-policy': 'keep' };
  const kept = crds.map((crd) => toYaml({ ...crd, metadata: { ...crd.metadata, annotations } })).join('---\n');
  return {
    ...Object.fromEntries(crds.map((crd) => [`crds/${crd.metadata.name}.yaml`, HEADER + toYaml(crd)])),
    'charts/nodereload/templates/crd.yaml': `{{- if .Values.crd.install }}\n${HEADER}${kept}{{- end }}\n`,
  };
}
