/** The benchmark's table and charts, as ratios to a yardstick. */
import { barChart, type Figure, scatterChart } from "../../lib/charts/mod.ts";
import type { Row } from "../../lib/core/rows.ts";
import { geometricMean } from "../../lib/core/statistics.ts";

/** The most that the mean cut, the worst cut and the mean time may be. */
const TARGETS: Readonly<Record<string, readonly [number, number, number]>> = {
  "connectomes default": [0.98, 1.01, 0.5],
  "connectomes best": [0.973, 1, 10],
  "meshes default": [1.03, Infinity, 1],
  "generated fast": [1, Infinity, 1.5],
};

/** Ten times the synapses may cost this much more time, and this many bytes each. */
const SCALE_TARGET = { growth: 13, bytesPerSynapse: 50 };

/** The tool whose time is 1, and whose cut is 1 where no best cut is on record. */
const YARDSTICKS: Readonly<Record<string, string>> = {
  connectomes: "kaffpa",
  meshes: "kaffpa",
  generated: "gpmetis",
  ablation: "multilevel+annealing+recombination",
};

function ratio(value: unknown, base: unknown): number | undefined {
  return typeof base === "number" && base > 0
    ? Number(value) / base
    : undefined;
}

function withRatios(rows: readonly Row[]): Row[] {
  return rows.filter(({ suite }) => suite !== "scale").map((row) => {
    const base = rows.find(({ suite, instance, tool }) =>
      suite === row.suite && instance === row.instance &&
      tool === YARDSTICKS[String(suite)]
    );
    return {
      ...row,
      cutRatio: ratio(row.cut, row.bestCut ?? base?.cut),
      timeRatio: ratio(row.seconds, base?.seconds),
    };
  });
}

function column(rows: readonly Row[], name: string): number[] {
  return rows.map((row) => row[name]).filter((cell) =>
    typeof cell === "number"
  );
}

function compareTool(rows: readonly Row[]): Row {
  const { suite, tool } = rows[0];
  const cuts = column(rows, "cutRatio");
  const times = column(rows, "timeRatio");
  const [cut, worst, time] = [
    cuts.length > 0 ? geometricMean(cuts) : undefined,
    cuts.length > 0 ? Math.max(...cuts) : undefined,
    times.length > 0 ? geometricMean(times) : undefined,
  ];
  const target = TARGETS[`${suite} ${tool}`];
  const met = target && time !== undefined &&
    [cut, worst, time].every((figure, i) => Number(figure) <= target[i]);
  return {
    suite,
    tool,
    rows: rows.length,
    "cut ×": cut,
    "worst ×": worst,
    "time ×": time,
    seconds: geometricMean(column(rows, "seconds")),
    "over capacity": rows.filter((row) => row.overCapacity).length,
    target: target && time !== undefined ? (met ? "met" : "missed") : undefined,
  };
}

function familyOf({ instance }: Row): string {
  return String(instance).split("/")[0];
}

function compareSizes(rows: readonly Row[]): Row {
  const [small, large] = rows.toSorted((a, b) =>
    Number(a.neurons) - Number(b.neurons)
  );
  // The larger network has only about ten times the synapses.
  const pace = ({ seconds, synapses }: Row): number =>
    Number(seconds) / Number(synapses);
  const growth = large && 10 * pace(large) / pace(small);
  const { seconds, bytesPerSynapse } = large ?? small;
  const met = growth <= SCALE_TARGET.growth &&
    Number(bytesPerSynapse) <= SCALE_TARGET.bytesPerSynapse;
  return {
    suite: "scale",
    tool: `fast, ${familyOf(small)}`,
    rows: rows.length,
    "time ×": growth,
    seconds,
    target: large && (met ? "met" : "missed"),
    "bytes a synapse": bytesPerSynapse,
  };
}

/** Geometric means for each suite and tool. */
export function summary(rows: readonly Row[]): Row[] {
  const tools = Map.groupBy(
    withRatios(rows),
    (row) => `${row.suite} ${row.tool}`,
  );
  const families = Map.groupBy(
    rows.filter(({ suite }) => suite === "scale"),
    familyOf,
  );
  return [
    ...tools.values().map(compareTool),
    ...families.values().map(compareSizes),
  ];
}

/** For each suite, the cut of each instance, and cut against time. */
export function charts(all: readonly Row[]): Figure[] {
  return [...Map.groupBy(withRatios(all), (row) => String(row.suite))].flatMap(
    ([suite, rows]) => {
      const yardstick = YARDSTICKS[suite];
      const base = rows[0].bestCut ? "best cut of METIS and KaHIP" : yardstick;
      const common = {
        subtitle: "Measured on one thread; lower is better",
        y: {
          field: "cutRatio",
          title: `Cut synapses / ${base}`,
          log: true,
          format: ".2f",
        },
        color: "tool",
        reference: 1,
      };
      const x = { field: "timeRatio", title: `Time / ${yardstick}`, log: true };
      const figures: Figure[] = [];
      if (column(rows, "cutRatio").length > 0) {
        figures.push(
          barChart(rows, { ...common, title: `Cut: ${suite}`, x: "instance" }),
        );
      }
      if (column(rows, "timeRatio").length > 0) {
        figures.push(
          scatterChart(rows, {
            ...common,
            title: `Cut against time: ${suite}`,
            x,
          }),
        );
      }
      return figures;
    },
  );
}
