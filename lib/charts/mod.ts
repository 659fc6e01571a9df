/**
 * Charts from plain rows, as Vega-Lite specifications and SVG.
 *
 * @module
 */
export { type Chart, chart, type ChartSpec } from "./chart.ts";
export type { Figure } from "./display.ts";
