import { expect, test } from '@jest/globals';
import { summarize } from '../../../../src/machines/status/summary.ts';
import { draining, runOf } from '../../cli/support.ts';

test.each(['cordoning it', 'cordoning it.'])("a node's message %j becomes one sentence of the run's", (message) => {
  const run = runOf({}, { activeNodes: [draining('a', 0, { message }), draining('b', 0)] });
  expect(summarize({ run, status: run.status }).message).toBe('a: cordoning it. 1 more active.');
});
