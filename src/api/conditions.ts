import * as z from 'zod';

/** The conditions in the status of a schedule or a policy. `types` says which there are. */
export function conditions(types: string): z.ZodType<Condition[], Condition[]> {
  const condition = z.object({
    type: z.string().describe(types),
    status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
    reason: z.string().describe('Why, as one word.'),
    message: z.string().describe('Why, for people.'),
    lastTransitionTime: z.string().describe('When status last changed.'),
    observedGeneration: z.int().optional().describe('The generation of the spec that it describes.'),
  });
  return z.array(condition).describe('Its state, for tools.');
}

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}
