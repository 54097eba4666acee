import { plannedNodes, type Status } from '../../api/nodereload/status.ts';

type Entry = { nodeID: string };

/** Sets of a run's nodes as one bit a node, in base64. A plan never changes, so a node's place in it is fixed. */
export class NodeSets {
  private readonly places: Map<string, number>;

  constructor(status: Status) {
    const plan = plannedNodes(status)
      .map(({ nodeID }) => nodeID)
      .sort();
    this.places = new Map(plan.map((nodeID, place) => [nodeID, place]));
  }

  encode(nodes: Entry[]): string | undefined {
    if (nodes.length === 0) return undefined;
    const bytes = Buffer.alloc(Math.ceil(this.places.size / 8));
    for (const node of nodes) {
      const { byte, mask } = this.bitOf(node);
      bytes[byte] = (bytes[byte] ?? 0) | mask;
    }
    return bytes.toString('base64');
  }

  notIn<T extends Entry>(set: string | undefined, nodes: T[]): T[] {
    const bytes = Buffer.from(set ?? '', 'base64');
    return nodes.filter((node) => {
      const { byte, mask } = this.bitOf(node);
      return ((bytes[byte] ?? 0) & mask) === 0;
    });
  }

  private bitOf({ nodeID }: Entry): { byte: number; mask: number } {
    const place = this.places.get(nodeID) ?? 0;
    return { byte: Math.floor(place / 8), mask: 1 << (place % 8) };
  }
}
