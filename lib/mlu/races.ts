/**
 * Finds races on SRAM and GDRAM: two accesses to one byte by different tasks, at
 * least one a write, with no barrier of both between them. It goes by barriers
 * alone, so a race is found whichever order the tasks happen to run in.
 */

/** A task between two of its barriers. */
export interface Epoch {
  /** The task, as messages name it. */
  readonly who: string;
  /** Tasks that start together and can meet at barriers form a job. */
  readonly job: number;
  readonly cluster: number;
  /** The barriers passed of the whole job, and of the cluster alone. */
  readonly jobBarriers: number;
  readonly clusterBarriers: number;
}

/** An earlier access that a new one races with. */
export interface Race {
  readonly byte: number;
  readonly other: Epoch;
  readonly otherWrote: boolean;
}

function isBefore(earlier: Epoch, later: Epoch): boolean {
  return earlier.who === later.who ||
    earlier.job === later.job &&
      (earlier.jobBarriers < later.jobBarriers ||
        earlier.cluster === later.cluster &&
          earlier.clusterBarriers < later.clusterBarriers);
}

/** A run of bytes with one history. It starts where the one before it ends. */
interface Run {
  end: number;
  writer: Epoch | undefined;
  /** Those since the write that no later reader is known to follow. */
  readers: readonly Epoch[];
}

const NO_READERS: readonly Epoch[] = [];
/** Runs are listed by page, which keeps the lists short. */
const PAGE_BYTES = 1 << 14;

function withReader(readers: readonly Epoch[], epoch: Epoch): readonly Epoch[] {
  // Jobs run one after another, so a reader from an earlier job races with
  // every write still to come, and stands for all the others.
  if (readers.length > 0 && readers[0].job !== epoch.job) return readers;
  return [...readers.filter((reader) => !isBefore(reader, epoch)), epoch];
}

/** Makes a run end at `byte`, and returns its position. */
function splitAt(runs: Run[], byte: number): number {
  let low = 0;
  for (let high = runs.length - 1; low < high;) {
    const middle = (low + high) >> 1;
    if (runs[middle].end < byte) low = middle + 1;
    else high = middle;
  }
  const { end, writer, readers } = runs[low];
  if (end !== byte) runs.splice(low, 0, { end: byte, writer, readers });
  return low;
}

/** The accesses to one buffer during one launch. */
export class AccessHistory {
  readonly #pages = new Map<number, Run[]>();

  /** Records an access to the bytes `[from, to)`, unless it is a race. */
  access(
    from: number,
    to: number,
    epoch: Epoch,
    write: boolean,
  ): Race | undefined {
    let before: readonly Epoch[] | undefined;
    let after = NO_READERS;
    for (let byte = from; byte < to;) {
      const start = byte - byte % PAGE_BYTES;
      const runs = this.#pageAt(start);
      const first = byte === start ? 0 : splitAt(runs, byte) + 1;
      const last = splitAt(runs, Math.min(to, start + PAGE_BYTES));
      for (let i = first; i <= last; byte = runs[i++].end) {
        const { writer, readers } = runs[i];
        if (writer && !isBefore(writer, epoch)) {
          return { byte, other: writer, otherWrote: true };
        }
        if (write) {
          const other = readers.find((reader) => !isBefore(reader, epoch));
          if (other) return { byte, other, otherWrote: false };
        } else {
          if (readers !== before) after = withReader(before = readers, epoch);
          runs[i].readers = after;
        }
      }
      if (write) {
        const run = { end: byte, writer: epoch, readers: NO_READERS };
        runs.splice(first, last - first + 1, run);
      }
    }
  }

  #pageAt(start: number): Run[] {
    let runs = this.#pages.get(start);
    if (runs === undefined) {
      const end = start + PAGE_BYTES;
      runs = [{ end, writer: undefined, readers: NO_READERS }];
      this.#pages.set(start, runs);
    }
    return runs;
  }
}
