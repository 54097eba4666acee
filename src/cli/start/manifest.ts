import { NODE_RELOADS } from '../../api/constants.ts';
import type { Amount } from '../../api/fields.ts';
import type { CommonOptions } from '../cluster.ts';
import type { NewObject } from '../requester.ts';
import { parseSelector } from './label-selector.ts';

export interface StartOptions extends CommonOptions {
  action: string;
  nodes?: string[];
  selector?: string;
  clusterId?: string;
  credentialsSecret?: string;
  maxUnavailable?: string;
  maxFailures?: string;
  nodeTimeout?: string;
  settleTime?: string;
  topologyKey?: string;
  drain?: boolean;
  drainTimeout?: string;
  force?: boolean;
  deleteEmptydirData?: boolean;
  paused?: boolean;
  dryRun?: boolean;
  onServer?: boolean;
  watch?: boolean;
}

function amountOf(text: string | undefined): Amount | undefined {
  return text !== undefined && /^-?\d+$/.test(text) ? Number(text) : text;
}

/** The fields that are set, or nothing if none is. */
function given(fields: Record<string, unknown>): Record<string, unknown> | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Holds only what the flags say, so that it reads like a manifest that a person wrote. */
export function manifestFromFlags(name: string, command: string[], options: StartOptions): NewObject {
  const { action, nodes, selector, nodeTimeout, settleTime, topologyKey, credentialsSecret, force } = options;
  // Spaces and line breaks part names too, so that the output of `kubectl get -o name` can be passed as it is.
  const names = nodes?.flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
  const spec = given({
    action,
    nodes: names?.map((node) => ({ nodeID: node.replace(/^(node|pod)\//, '') })),
    selector: selector === undefined ? undefined : parseSelector(selector),
    command: command.length > 0 ? command : undefined,
    instaclustr: given({ clusterID: options.clusterId, credentialsSecret }),
    topologyKey,
    state: options.paused ? 'Paused' : undefined,
    maxUnavailable: amountOf(options.maxUnavailable),
    maxFailures: amountOf(options.maxFailures),
    nodeTimeout,
    settleTime,
    drain: given({
      enabled: options.drain,
      timeout: options.drainTimeout,
      force,
      deleteEmptyDirData: options.deleteEmptydirData,
    }),
  });
  const { apiVersion, kind } = NODE_RELOADS;
  return { apiVersion, kind, metadata: { ...given({ name, namespace: options.namespace }) }, spec };
}
