import type { Action, Cluster } from '../../actions/action.ts';
import { InstaclustrAction } from '../../actions/mechanisms/instaclustr-api.ts';
import { NodeJobAction } from '../../actions/mechanisms/job-on-node.ts';
import { RebootAction } from '../../actions/reboot.ts';
import { RestartPodAction } from '../../actions/restart-pod.ts';
import type { ActionName } from '../../api/nodereload/traits.ts';
import { Drainer } from '../../cluster/drain/drainer.ts';
import { Evictor } from '../../cluster/drain/evictor.ts';
import { Holds } from '../../cluster/holds.ts';
import { Jobs } from '../../cluster/jobs/jobs.ts';
import type { Http } from '../../services/http.ts';
import { InstaclustrApi, type InstaclustrOptions } from '../../services/instaclustr/api.ts';
import { Prometheus, type PrometheusOptions } from '../../services/prometheus.ts';

/** The services outside the cluster. Their addresses come from flags, never from a spec. */
export interface Outside {
  http: Http;
  instaclustr: InstaclustrOptions;
  prometheus: PrometheusOptions;
}

/** All that looks at the world or changes it. */
export interface Toolkit {
  cluster: Cluster;
  actions: Record<ActionName, Action> & { Reboot: RebootAction };
  holds: Holds;
  drainer: Drainer;
  jobs: Jobs;
  prometheus: Prometheus;
}

export function createToolkit(cluster: Cluster, outside: Outside): Toolkit {
  const evictor = new Evictor(cluster);
  const drainer = new Drainer(cluster, evictor);
  const jobs = new Jobs(cluster);
  return {
    cluster,
    actions: {
      Reboot: new RebootAction(cluster, jobs, drainer),
      HostCommand: new NodeJobAction('command', cluster, jobs, drainer),
      Job: new NodeJobAction('job', cluster, jobs, drainer),
      RestartPod: new RestartPodAction(cluster, evictor),
      Instaclustr: new InstaclustrAction(new InstaclustrApi(cluster, outside.instaclustr, outside.http), cluster.clock),
    },
    holds: new Holds(cluster),
    drainer,
    jobs,
    prometheus: new Prometheus(outside.prometheus, outside.http),
  };
}
