/** Gives the names that one or more parts of an edge list met their indices. */
import { checkNetworkSize } from "../network.ts";

/** The names met in one part. */
export interface NamesMet {
  /** 1 at each small whole-number id. */
  readonly ids: Uint8Array;
  /** The other names, in order of appearance. */
  readonly names: readonly string[];
}

/** The indices of one part's neurons. */
export interface Numbering {
  readonly neurons: number;
  /** By small id; absent when every id is its own index. */
  readonly ofId?: Int32Array;
  /** By position in the part's names. */
  readonly ofName: Int32Array;
}

/**
 * Small ids come first, by value, so that ids 0 to N − 1 are their own indices;
 * then the other names in order of appearance.
 */
export function numberNeurons(
  source: string,
  parts: readonly NamesMet[],
): { names: string[]; numberings: Numbering[] } {
  const ofId = new Int32Array(Math.max(...parts.map(({ ids }) => ids.length)));
  for (const { ids } of parts) {
    for (let id = 0; id < ids.length; id++) ofId[id] |= ids[id];
  }
  const names: string[] = [];
  let gapless = true;
  for (let id = 0; id < ofId.length; id++) {
    if (ofId[id] === 0) continue;
    gapless &&= id === names.length;
    ofId[id] = names.push(`${id}`) - 1;
  }
  const indexOf = new Map<string, number>();
  const ofNames = parts.map((part, position) =>
    Int32Array.from(part.names, (name) => {
      const index = indexOf.get(name) ?? names.push(name) - 1;
      if (position < parts.length - 1) indexOf.set(name, index);
      return index;
    })
  );
  const neurons = names.length;
  checkNetworkSize(source, neurons, 0);
  const numberings = ofNames.map((ofName) => ({
    neurons,
    ofId: gapless ? undefined : ofId,
    ofName,
  }));
  return { names, numberings };
}
