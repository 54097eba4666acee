import { isDeepStrictEqual } from 'node:util';
import { NODE_RELOADS } from '../../api/constants.ts';
import { FIXED_FIELDS } from '../../api/nodereload/spec-rules.ts';
import type { Spec } from '../../api/nodereload/spec.ts';
import { hasCode, isPermissionDenied, type KubeError } from '../../kube/client/errors.ts';
import { type RawRun, readRun } from '../../model/run.ts';
import { type Session, CRD_MISSING, createRun, isCrdMissing } from '../cluster.ts';
import { checkSpec } from '../manifest/check.ts';
import { type Fields, isObject } from '../manifest/documents.ts';
import type { Manifest } from '../manifest/read.ts';
import type { Finding, Report } from './report.ts';

export interface Validation {
  spec: Spec;
  checkedBy: Report['checkedBy'];
  findings: Finding[];
}

/** A manifest that was saved from the cluster has a version, which a new object may not. */
function asNew(object: Fields, namespace: string): Fields {
  const metadata = isObject(object.metadata) ? object.metadata : {};
  return { ...object, metadata: { ...metadata, namespace, resourceVersion: undefined } };
}

/** The message of a refusal is cut short, and its causes are not. Some only say that other checks were left out. */
function describeRefusal({ causes, message }: KubeError): string {
  const faults = causes.filter((cause) => cause.field && !cause.message?.includes('validation rules were not checked'));
  return faults.map((cause) => `${cause.field}: ${cause.message}`).join('; ') || message;
}

/** What applying the manifest would do to the run that has its name. */
async function namesake({ client, namespace }: Session, name: string, spec: Spec): Promise<Finding[]> {
  const raw = await client.get<RawRun>(NODE_RELOADS, { namespace, name }).catch((error: unknown) => {
    if (!isPermissionDenied(error)) throw error;
  });
  if (!raw) return [];
  const run = readRun(raw);
  const changed = FIXED_FIELDS.filter((field) => 'spec' in run && !isDeepStrictEqual(run.spec[field], spec[field]));
  const exists = `A run of this name exists${'status' in run && run.status ? ` (${run.status.phase})` : ''}`;
  const advice = 'This plan is for a new run, which needs another name.';
  if (changed.length === 0) {
    const message = `${exists}: applying the manifest edits it, and repeats nothing. ${advice}`;
    return [{ severity: 'Note', reason: 'RunExists', message }];
  }
  const message = `${exists}, and refuses a change of ${changed.map((field) => `spec.${field}`).join(', ')}. ${advice}`;
  return [{ severity: 'Fails', reason: 'RunExists', message }];
}

/** Asks the API server with a dry run. Where it will not judge the spec, the plugin does. Throws for a bad spec. */
export async function validate(cluster: Session, { name, object }: Manifest): Promise<Validation> {
  const validation = async (
    checkedBy: Validation['checkedBy'],
    written: unknown,
    ...findings: Finding[]
  ): Promise<Validation> => {
    const spec = checkSpec(written);
    return { spec, checkedBy, findings: [...findings, ...(await namesake(cluster, name, spec))] };
  };
  let accepted: RawRun;
  try {
    accepted = await createRun(cluster, asNew(object, cluster.namespace), { dryRun: true });
  } catch (error) {
    if (hasCode(error, 400, 413, 422)) throw new Error(describeRefusal(error), { cause: error });
    // The name is looked at last, so all else was found valid.
    if (hasCode(error, 409)) return validation('server', object.spec);
    if (hasCode(error, 404)) {
      const [reason, fault] = isCrdMissing(error) ? ['NotInstalled', CRD_MISSING] : ['NoNamespace', error.message];
      return validation('plugin', object.spec, {
        severity: 'Blocks',
        reason,
        message: `It cannot be created yet: ${fault}.`,
      });
    }
    if (!hasCode(error, 403)) throw error;
    const message = `You may not create this run, so the plugin checked its spec. The API server says: ${error.message}`;
    return validation('plugin', object.spec, { severity: 'Note', reason: 'Forbidden', message });
  }
  return { spec: checkSpec(accepted.spec), checkedBy: 'server', findings: [] };
}
