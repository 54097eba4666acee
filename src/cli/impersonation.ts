import type { Connection, Credentials } from '../kube/client/connection.ts';

export interface ImpersonationOptions {
  as?: string;
  asGroup?: string[];
  asUid?: string;
}

/** Node writes a header as Latin-1, and the API server reads it as UTF-8. */
const asHeader = (text: string): string => Buffer.from(text).toString('latin1');

/** The flags replace any impersonation in the kubeconfig. */
export function impersonating(connection: Connection, { as, asGroup, asUid }: ImpersonationOptions): Connection {
  if (as === undefined && !asGroup && asUid === undefined) return connection;
  // An empty name, as from an unset variable, would silently act with the user's own rights.
  if (!as) throw new Error('--as needs the name of a user, and --as-group and --as-uid need --as');
  const added = {
    'Impersonate-User': asHeader(as),
    ...(asGroup && { 'Impersonate-Group': asGroup.map(asHeader) }),
    ...(asUid && { 'Impersonate-Uid': asHeader(asUid) }),
  };
  const originals = new WeakMap<Credentials, Credentials>();
  return {
    ...connection,
    async credentials() {
      const own = await connection.credentials();
      const kept = Object.entries(own.headers).filter(([name]) => !/^impersonate-/i.test(name));
      const credentials = { ...own, headers: { ...Object.fromEntries(kept), ...added } };
      originals.set(credentials, own);
      return credentials;
    },
    refresh: (rejected) => connection.refresh(originals.get(rejected) ?? rejected),
  };
}
