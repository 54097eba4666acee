import * as z from 'zod';
import { conditions } from '../conditions.ts';

export const policyStatusSchema = z
  .object({
    selected: z.int().optional().describe('How many Nodes it applies to.'),
    unavailable: z.int().optional().describe('How many of them are held by a run, or are unhealthy.'),
    maxUnavailable: z.int().optional().describe('spec.maxUnavailable as a number of Nodes.'),
    frozen: z.boolean().describe('Whether a freeze holds now.'),
    message: z.string().describe('What it allows now.'),
    observedGeneration: z.int().describe('The generation of the spec that this status answers.'),
    conditions: conditions('Ready, and Stalled while the spec is invalid.'),
  })
  .describe('A report for people. Runs do not read it.');

export type PolicyStatus = z.output<typeof policyStatusSchema>;
