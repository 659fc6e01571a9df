/**
 * Charts from plain rows, as Vega-Lite specifications and SVG.
 *
 * @module
 */
export type { Cell, Row } from "../core/rows.ts";
export type { ArrayOf, DType, Tensor } from "../core/tensor.ts";
export { type Chart, chart, type ChartSpec } from "./chart.ts";
export type { Figure } from "./display.ts";
export { type ImageBox, imageFigure, type ImageOptions } from "./image.ts";
export {
  type Axis,
  barChart,
  heatMap,
  lineChart,
  type PlotOptions,
  scatterChart,
} from "./plots.ts";
