// Reads what the working tree offers to users, from outputs that a refactoring leaves alone.
import { readdirSync, readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { parse } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import * as constants from '../../src/api/constants.ts';
import { EXIT } from '../../src/cli/exit.ts';
import { createProgram } from '../../src/cli/program.ts';
import { ManagerMetrics } from '../../src/controllers/manager/metrics.ts';
import { RunMetrics } from '../../src/controllers/nodereload/metrics.ts';
import { ScheduleMetrics } from '../../src/controllers/schedule/metrics.ts';
import { type Fact, factsOf } from './facts.ts';
import { type Schema, schemaFacts } from './schema.ts';

interface Crd {
  spec: {
    group: string;
    scope: string;
    names: { kind: string };
    versions: {
      name: string;
      served: boolean;
      subresources?: object;
      additionalPrinterColumns?: { name: string; type: string; jsonPath: string; priority?: number }[];
      schema: { openAPIV3Schema: Schema };
    }[];
  };
}

const CHART = 'charts/nodereload';

const readYaml = <T>(path: string): T => parse(readFileSync(path, 'utf8')) as T;

function crdFacts({ spec: { group, scope, names, versions } }: Crd): Fact[] {
  return [
    ...factsOf(`crd ${names.kind}`, { group, scope, ...names }),
    ...versions.flatMap(({ name, served, subresources = {}, additionalPrinterColumns = [], schema }) => {
      const version = `${names.kind}/${name}`;
      return [
        ...factsOf(`crd ${version}`, { served, subresource: Object.keys(subresources) }),
        ...additionalPrinterColumns.flatMap(({ name: heading, type, jsonPath, priority = 0 }) =>
          factsOf(`column ${version} ${heading}`, { type, jsonPath, priority }),
        ),
        ...schemaFacts(`field ${version}`, schema.openAPIV3Schema),
      ];
    }),
  ];
}

function metadataFacts(): Fact[] {
  const named = (suffix: string): unknown[] =>
    Object.entries(constants).flatMap(([name, value]) => (name.endsWith(suffix) ? [value] : []));
  return [
    ...factsOf('metadata', {
      label: named('_LABEL'),
      annotation: named('_ANNOTATION'),
      finalizer: named('_FINALIZER'),
    }),
    ...factsOf(`label ${constants.ROLE_LABEL}`, { value: constants.JOB_ROLES }),
  ];
}

/** The default image has the version as its tag, which every release changes. */
function withoutVersion(value: unknown): unknown {
  return typeof value === 'string' ? value.replace(`:${manifest.version}`, ':<version>') : value;
}

function commandFacts(command: Command, parent = 'command'): Fact[] {
  const subject = `${parent} ${command.name()}`;
  const { options, registeredArguments } = command;
  return [
    ...factsOf(subject, {
      exists: true,
      alias: command.aliases(),
      requires: options.filter(({ mandatory }) => mandatory).map(({ long }) => long),
      minArguments: registeredArguments.filter(({ required }) => required).length,
    }),
    ...registeredArguments.flatMap(({ variadic, argChoices }, index) =>
      factsOf(`${subject} argument ${index + 1}`, { exists: true, repeats: variadic || undefined, choice: argChoices }),
    ),
    ...options.flatMap((option) =>
      factsOf(`${subject} ${option.long ?? option.short}`, {
        takes: option.required ? 'a value' : option.optional ? 'an optional value' : 'no value',
        short: option.short,
        choice: option.argChoices,
        default: [withoutVersion(option.defaultValue)],
      }),
    ),
    ...command.commands.flatMap((child) => commandFacts(child, subject)),
  ];
}

function chartDefaults(subject: string, value: unknown): Fact[] {
  const entries = typeof value === 'object' && value !== null && !Array.isArray(value) ? Object.entries(value) : [];
  if (entries.length === 0) return factsOf(subject, { default: [value] });
  return entries.flatMap(([key, child]) => chartDefaults(`${subject}.${key}`, child));
}

function metricFacts(): Fact[] {
  const { registry } = new ManagerMetrics();
  new RunMetrics(registry);
  new ScheduleMetrics(registry);
  return registry.getMetricsAsArray().flatMap((metric) => {
    // prom-client sets labelNames on every metric, but leaves it out of its types.
    const { labelNames } = metric as { labelNames?: string[] };
    return factsOf(`metric ${metric.name}`, { type: metric.type, label: labelNames });
  });
}

function alertFacts(): Fact[] {
  const { groups } = readYaml<{ groups: { rules: { alert?: string }[] }[] }>(`${CHART}/files/alerts.yaml`);
  return factsOf('alerts', { name: groups.flatMap(({ rules }) => rules.map(({ alert }) => alert)) });
}

export function readSurface(reasons: string[]): Fact[] {
  return [
    ...readdirSync('crds').flatMap((file) => crdFacts(readYaml(`crds/${file}`))),
    ...factsOf('reasons', { name: reasons }),
    ...metadataFacts(),
    ...commandFacts(createProgram()),
    ...factsOf('exit code', EXIT),
    ...schemaFacts('chart values', readYaml(`${CHART}/values.schema.json`)),
    ...chartDefaults('chart values', readYaml(`${CHART}/values.yaml`)),
    ...metricFacts(),
    ...alertFacts(),
  ];
}
