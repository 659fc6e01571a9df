export { diff1, diff2 } from "./accuracy.ts";
