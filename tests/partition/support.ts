import { ok, strictEqual } from "node:assert";
import { isInputError } from "../../lib/core/errors.ts";
import { createNetwork, type Network, type Partition } from "../../mod.ts";

export function fromPairs(neurons: number, pairs: Iterable<number[]>) {
  const rows = Array.from({ length: neurons }, () => new Set<number>());
  for (const [source, target] of pairs) rows[source].add(target);
  let end = 0;
  return {
    offsets: Uint32Array.from([0, ...rows.map((row) => end += row.size)]),
    targets: Uint32Array.from(
      rows.flatMap((row) => [...row].sort((a, b) => a - b)),
    ),
  };
}

export function pairsOf({ offsets, targets }: Network) {
  return [...offsets.subarray(1)].flatMap((end, source) =>
    [...targets.subarray(offsets[source], end)].map((
      target,
    ) => [source, target])
  );
}

export const range = (length: number) => Array.from({ length }, (_, i) => i);

export const EXAMPLE = createNetwork({
  matrix: [[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]],
});

/** Checks the limits and the cut without the product's checker. */
export function assertWithin(
  { network, clusterOf, cutSynapses }: Partition,
  capacity: number,
  clusters = Infinity,
) {
  strictEqual(clusterOf.length, network.offsets.length - 1);
  const groups = [...Map.groupBy(clusterOf, (cluster) => cluster).values()];
  ok(groups.length <= clusters, `${groups.length} clusters`);
  ok(groups.every((group) => group.length <= capacity), "over capacity");
  const cut = pairsOf(network).filter(([a, b]) =>
    clusterOf[a] !== clusterOf[b]
  );
  strictEqual(cutSynapses, cut.length);
}

/** For `throws` and `rejects`: a user's error, with this message. */
export const refusal = (message: RegExp) => (error: unknown) => {
  ok(isInputError(error), String(error));
  ok(message.test(error.message), error.message);
  return true;
};
