/** What it costs to move bytes, by how much data lies between two uses. */
import * as ir from "../../ir/mod.ts";
import { lengthOf, type Source, volumeOf } from "../bounds/program.ts";
import type { Machine } from "../machine.ts";

/** The clock that turns modelled cycles into time. */
export const CYCLES_PER_MS = 4e6;

export const LINE_BYTES = 64;

/** Cycles for a byte from each level, as one core streams it. */
export const L2_RATE = 1 / 48;
const SHARED_RATE = 1 / 22;
const slowRate = ({ balance }: Machine): number => balance / 100;

/** Cycles for a byte that was last touched `distance` bytes ago. */
export function rateAt(machine: Machine, distance: number): number {
  const { l1Bytes, cacheBytes, sharedCacheBytes } = machine;
  if (machine.scratchpad) return distance > cacheBytes ? slowRate(machine) : 0;
  // Caches are shared and not fully associative, so each step is a ramp.
  const ramp = (from: number, to: number): number =>
    Math.min(1, Math.max(0, (distance - from) / (to - from)));
  return L2_RATE * ramp(l1Bytes * 0.6, l1Bytes * 1.5) +
    (SHARED_RATE - L2_RATE) * ramp(cacheBytes * 0.45, cacheBytes * 1.2) +
    Math.max(0, slowRate(machine) - SHARED_RATE) *
      ramp(sharedCacheBytes / 8, sharedCacheBytes / 2);
}

export function bytesOf({ region, type }: Source): number {
  return volumeOf(region) * ir.BYTES[type];
}

/** Cycles for a byte of a buffer that is written whole before it is read. */
export function homeRate(machine: Machine, source: Source): number {
  return machine.scratchpad
    ? slowRate(machine)
    : rateAt(machine, 2 * bytesOf(source));
}

/** The bytes of each contiguous run in a window of `source`. */
export function runBytes(source: Source, extents: readonly number[]): number {
  let bytes = ir.BYTES[source.type];
  for (let axis = 0; axis < extents.length; axis++) {
    bytes *= extents[axis];
    if (extents[axis] < lengthOf(source.region[axis])) break;
  }
  return bytes;
}
