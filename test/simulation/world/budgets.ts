import { appOf, NAMESPACE } from './apps.ts';
import { isReady, type Objects, type Pod } from './objects.ts';

/** The PodDisruptionBudgets, each named for its app, and their controller. */
export class Budgets {
  constructor(private readonly objects: Objects) {}

  add(app: string, maxUnavailable: number): void {
    const spec = { maxUnavailable, selector: { matchLabels: { app } } };
    this.objects.create('poddisruptionbudgets', { metadata: { name: app, namespace: NAMESPACE }, spec });
  }

  remove(app: string): void {
    const budget = this.objects.get('poddisruptionbudgets', `${NAMESPACE}/${app}`);
    if (budget) this.objects.remove('poddisruptionbudgets', budget);
  }

  setAll(maxUnavailable: number): void {
    for (const budget of this.objects.list('poddisruptionbudgets'))
      this.objects.patch('poddisruptionbudgets', budget, { spec: { maxUnavailable } });
  }

  mayEvict(pod: Pod): boolean {
    return !isReady(pod) || (this.statusOf(appOf(pod))?.disruptionsAllowed ?? 1) > 0;
  }

  update(): void {
    for (const budget of this.objects.list('poddisruptionbudgets')) {
      const status = this.statusOf(budget.metadata.name);
      if (JSON.stringify(budget.status) !== JSON.stringify(status))
        this.objects.patch('poddisruptionbudgets', budget, { status });
    }
  }

  private statusOf(app: string) {
    const { objects } = this;
    const key = `${NAMESPACE}/${app}`;
    const budget = objects.get('poddisruptionbudgets', key);
    if (!budget) return undefined;
    const expectedPods = (objects.get('statefulsets', key) ?? objects.get('deployments', key))?.spec?.replicas ?? 0;
    const currentHealthy = objects.list('pods').filter((pod) => appOf(pod) === app && isReady(pod)).length;
    const desiredHealthy = Math.max(0, expectedPods - Number(budget.spec?.maxUnavailable));
    const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
    return { disruptionsAllowed, currentHealthy, desiredHealthy, expectedPods };
  }
}
