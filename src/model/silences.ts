import type { Matcher } from '../api/nodereload/alertmanager.ts';

/** A silence of ours that has not expired. */
export interface Silence {
  id: string;
  matchers: Matcher[];
  comment: string;
  /** As Alertmanager stored it. With any other, a renewal would replace the silence. */
  startsAt: string;
  endsAt: string;
}
