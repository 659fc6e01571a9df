/** Directed graphs, laid out in layers by dagre and drawn as SVG. */
import { badValue } from "../core/errors.ts";
import { escapeMarkup } from "../core/rows.ts";
import { PALETTE } from "./chart.ts";
import { type Figure, withDisplay } from "./display.ts";
import { svgDocument, svgText } from "./svg.ts";

/** The outline of a node. */
export type NodeShape = "box" | "circle" | "trapezoid" | "triangle" | "hexagon";

/** A node to draw. */
export interface GraphNode {
  readonly id: string;
  /** Default: the id. May have several lines. */
  readonly label?: string;
  readonly shape?: NodeShape;
  /** The id of the group drawn around it. */
  readonly group?: string;
}

/** An arrow to draw. */
export interface GraphEdge {
  readonly from: string;
  readonly to: string;
  readonly label?: string;
  readonly dashed?: boolean;
}

/** What {@link graphFigure} draws. */
export interface GraphDrawing {
  readonly title: string;
  readonly nodes: readonly GraphNode[];
  readonly edges: readonly GraphEdge[];
  readonly groups?: readonly { readonly id: string; readonly label?: string }[];
  /** Default: top to bottom. */
  readonly direction?: "down" | "right";
}

/** Layout takes seconds here, and nobody can read more. */
export const MAX_DRAWN_NODES = 600;

const CHAR_WIDTH = 6.6;
const LINE_HEIGHT = 14;

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** How much wider and taller than its text each outline must be. */
const GROWTH: Record<NodeShape, readonly [number, number]> = {
  box: [1, 1],
  circle: [1.2, 1.3],
  trapezoid: [1.2, 1],
  triangle: [1.9, 1.9],
  hexagon: [1.25, 1],
};

/** Corners, in half-widths and half-heights from the centre. */
const CORNERS = {
  box: [[-1, -1], [1, -1], [1, 1], [-1, 1]],
  trapezoid: [[-0.8, -1], [0.8, -1], [1, 1], [-1, 1]],
  triangle: [[0, -1], [1, 1], [-1, 1]],
  hexagon: [[-0.8, -1], [0.8, -1], [1, 0], [0.8, 1], [-0.8, 1], [-1, 0]],
};

function linesOf(label: string): string[] {
  return label.split("\n").map((line) =>
    line.length > 60 ? `${line.slice(0, 59)}…` : line
  );
}

function textSize(label: string): { width: number; height: number } {
  const lines = linesOf(label);
  return {
    width: CHAR_WIDTH * Math.max(...lines.map((line) => line.length)),
    height: LINE_HEIGHT * lines.length,
  };
}

function centredText(label: string, x: number, y: number): string {
  const lines = linesOf(label);
  const top = y + 4 - (lines.length - 1) * LINE_HEIGHT / 2;
  return lines.map((line, i) =>
    svgText(line, x, top + i * LINE_HEIGHT, 'text-anchor="middle"')
  ).join("");
}

function drawNode(node: GraphNode, { x, y, width, height }: Box): string {
  const { shape = "box", label = node.id } = node;
  const paint = 'fill="white" stroke="#333333"';
  const outline = shape === "circle"
    ? `<ellipse cx="${x}" cy="${y}" rx="${width / 2}" ry="${
      height / 2
    }" ${paint}/>`
    : `<polygon points="${
      CORNERS[shape].map(([dx, dy]) =>
        `${(x + dx * width / 2).toFixed(1)},${(y + dy * height / 2).toFixed(1)}`
      ).join(" ")
    }" ${paint}/>`;
  const drop = shape === "triangle" ? height / 4 : 0;
  return outline + centredText(label, x, y + drop);
}

function drawGroup(label: string, box: Box, index: number): string {
  const color = PALETTE[index % 6];
  const left = box.x - box.width / 2;
  const top = box.y - box.height / 2;
  return `<rect x="${left}" y="${top}" width="${box.width}" ` +
    `height="${box.height}" rx="6" fill="${color}" fill-opacity="0.15" ` +
    `stroke="${color}"><title>${escapeMarkup(label)}</title></rect>` +
    svgText(linesOf(label)[0], left + 5, top + 11, 'font-size="10"');
}

function drawEdge(
  { label, dashed }: GraphEdge,
  route: { points: { x: number; y: number }[]; x?: number; y?: number },
): string {
  const points = route.points.map(({ x, y }) =>
    `${x.toFixed(1)},${y.toFixed(1)}`
  );
  return `<polyline points="${points.join(" ")}" fill="none" ` +
    `stroke="#555555" marker-end="url(#arrow)"` +
    `${dashed ? ' stroke-dasharray="4 3"' : ""}/>` +
    (label ? centredText(label, route.x ?? 0, route.y ?? 0) : "");
}

async function draw(drawing: GraphDrawing): Promise<string> {
  const { title, nodes, edges, groups = [], direction } = drawing;
  if (nodes.length > MAX_DRAWN_NODES) {
    const note = `${nodes.length} nodes; at most ${MAX_DRAWN_NODES} are drawn`;
    return svgDocument(title, 320, 30, svgText(note, 12, 16));
  }
  const { default: dagre } = await import("npm:@dagrejs/dagre@3");
  const graph = new dagre.graphlib.Graph({ compound: true, multigraph: true });
  graph.setGraph({
    rankdir: direction === "right" ? "LR" : "TB",
    nodesep: 24,
    ranksep: 34,
    marginx: 12,
    marginy: 12,
  });
  // dagre keys plain objects by id, so users' ids are replaced by positions.
  const keys = new Map(nodes.map(({ id }, i) => [id, `n${i}`]));
  const used = groups.filter(({ id }) => nodes.some((n) => n.group === id));
  used.forEach((_, i) => graph.setNode(`g${i}`, {}));
  nodes.forEach(({ id, label = id, shape = "box", group }, i) => {
    const { width, height } = textSize(label);
    const [wider, taller] = GROWTH[shape];
    graph.setNode(`n${i}`, {
      width: Math.round((width + 16) * wider),
      height: Math.round((height + 10) * taller),
    });
    const parent = used.findIndex((candidate) => candidate.id === group);
    if (parent >= 0) graph.setParent(`n${i}`, `g${parent}`);
  });
  const links = edges.map(({ from, to, label }, i) => {
    const [v, w] = [keys.get(from), keys.get(to)];
    if (v === undefined || w === undefined) {
      throw badValue(`Cannot draw the edge ${from} → ${to}: no such node`);
    }
    graph.setEdge(v, w, label ? textSize(label) : {}, `e${i}`);
    return { v, w, name: `e${i}` };
  });
  if (nodes.length === 0) return svgDocument(title, 0, 0, "");
  dagre.layout(graph);

  const { width = 0, height = 0 } = graph.graph();
  const body = [
    '<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" ' +
    'markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z" fill="#555555"/></marker>',
    ...used.map(({ id, label = id }, i) =>
      drawGroup(label, graph.node(`g${i}`), i)
    ),
    ...edges.map((edge, i) => drawEdge(edge, graph.edge(links[i]))),
    ...nodes.map((node, i) => drawNode(node, graph.node(`n${i}`))),
  ];
  return svgDocument(title, width, height, body.join("\n"));
}

/** A drawing of a directed graph, with optional groups of nodes. */
export function graphFigure(drawing: GraphDrawing): Figure {
  const figure: Figure = { title: drawing.title, toSvg: () => draw(drawing) };
  return withDisplay(figure, () => ({ figures: [figure] }));
}
