import * as z from 'zod';

/** Each kind describes `type` itself, to list the types that it has. */
export const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z.string().describe('Why, as one word.'),
  message: z.string().describe('Why, for people.'),
  lastTransitionTime: z.string().describe('When status last changed.'),
  observedGeneration: z.int().optional().describe('The generation of the spec that it describes.'),
});

export type Condition = z.output<typeof condition>;

/** The conditions in the status of a schedule or a policy. `types` says which there are. */
export function conditions(types: string): z.ZodArray<typeof condition> {
  return z.array(condition.extend({ type: z.string().describe(types) })).describe('Its state, for tools.');
}
