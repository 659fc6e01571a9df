/** Pieces shared by the figures that Vega does not draw. */
import { escapeMarkup } from "../core/rows.ts";

const TITLE_HEIGHT = 32;

/** A `text` element. `attributes` is markup, never users' text. */
export function svgText(
  text: string,
  x: number,
  y: number,
  attributes = "",
): string {
  return `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" ${attributes}>` +
    `${escapeMarkup(text)}</text>`;
}

/** A white page with `title` above a `body` of the given size. */
export function svgDocument(
  title: string,
  width: number,
  height: number,
  body: string,
): string {
  const w = Math.ceil(Math.max(width, 24 + 8 * title.length));
  const h = Math.ceil(height + TITLE_HEIGHT);
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${w}" height="${h}" ` +
    `viewBox="0 0 ${w} ${h}" font-family="Helvetica, Arial, sans-serif" ` +
    `font-size="11"><rect width="${w}" height="${h}" fill="white"/>` +
    svgText(title, 12, 22, 'font-size="14" font-weight="bold"') +
    `<g transform="translate(0 ${TITLE_HEIGHT})">${body}</g></svg>`;
}
